//! What a pixel shader starts with.

use wavestep_graphics::{Frame, Input, State};
use wavestep_ir::shader::pixel;
use wavestep_isa::r600::PixelInputs;

use crate::fake::{Fake, WHOLE, at};

#[test]
fn a_centroid_lies_in_the_primitive() {
    // Its left edge is at x = 0.5, and I and J grow by a quarter with each pixel.
    let corners = [[0.5, 0.0], [4.5, 0.0], [0.5, 4.0]].map(|it| at(4, it));
    let state = State {
        samples: 4,
        ..State::new([4; 2])
    };
    let inputs = Input::of_si_pixel([0b111 | 1 << pixel::COVERAGE; 2]);
    let pixels = Fake::new(&corners).reading(&inputs).pixels(&state, 3);
    let [edge, whole] =
        [[0, 0, 0], [1, 0, 0]].map(|at| pixels.iter().find(|it| it.place() == at).unwrap());
    assert_eq!([edge.inputs[6], whole.inputs[6]], [0b1010, 0b1111]);
    assert_eq!(
        edge.floats()[..6],
        [0.0, 0.125, 0.0, 0.125, 0.09375, 0.09375]
    );
    assert_eq!(whole.floats()[..6], [0.25, 0.125].repeat(3));
}

#[test]
fn per_sample_shading_is_at_each_sample() {
    let mut state = State {
        samples: 4,
        sample_mask: 0b1101,
        ..State::new([1; 2])
    };
    state.needs.is_per_sample = true;
    let inputs = Input::of_r600_pixel(None, 5);
    let inputs = [&inputs[..], &[Input::Pixel(pixel::ANCILLARY, 0)]].concat();
    let pixels = Fake::new(&WHOLE).reading(&inputs).pixels(&state, 3);
    let wanted = [
        (0, [0.375, 0.125]),
        (2, [0.125, 0.625]),
        (3, [0.625, 0.875]),
    ];
    assert_eq!(pixels.len(), 3);
    for (lane, (sample, [x, y])) in pixels.iter().zip(wanted) {
        let values = lane.floats();
        assert_eq!(
            [&values[..4], &values[12..20]].concat(),
            [x / 2.0, y / 2.0].repeat(6)
        );
        assert_eq!(values[4..10], [x, y, 0.5, 1.0, -1.0, 0.0]);
        assert_eq!(
            [10, 11, 20].map(|at| lane.inputs[at]),
            [1 << sample, sample, sample << 8]
        );
    }
}

#[test]
fn early_chips_have_parameters_first_and_no_more_rows_than_registers() {
    let given = PixelInputs {
        count: 2,
        flat: 1,
        linear: 2,
        ..PixelInputs::default()
    };
    let inputs = Input::of_r600_pixel(Some(given), 100);
    assert_eq!(inputs.len(), 16);
    let wanted = [
        Input::Parameter(0, 0, None),
        Input::Parameter(1, 0, Some(pixel::LINEAR)),
        Input::Pixel(pixel::POSITION, 0),
        Input::Facing,
    ];
    assert_eq!([0, 4, 8, 12].map(|at| inputs[at]), wanted);
    assert_eq!(Input::of_r600_pixel(Some(given), 3), inputs[..12]);
    assert_eq!(Input::of_r600_pixel(None, 1).len(), 4);
}

#[test]
fn threads_and_the_wavefronts_size_change_nothing() {
    let corners = [
        &WHOLE[..],
        &[
            [-2.0, -2.0, 0.0, 2.0],
            [1.0, 0.0, 0.5, 1.0],
            [0.0, 3.0, 1.0, 3.0],
        ],
    ]
    .concat();
    let [one, several] = [(1, 64), (3, 32)].map(|(threads, wave_size)| {
        let inputs = [Input::Parameter(0, 0, Some(pixel::PERSPECTIVE))];
        let fake = Fake::new(&corners)
            .reading(&inputs)
            .shading(|it| vec![(0, it.inputs.clone())]);
        let mut fake = Fake {
            threads,
            wave_size,
            ..fake
        };
        let frame = fake.draw(&State::new([170; 2]), 6, Frame::default());
        assert_eq!(fake.batches.len(), 3);
        (fake.lanes, frame.targets)
    });
    assert!(one == several);
}
