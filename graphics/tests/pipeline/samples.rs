//! Samples at the places that a driver chooses.

use wavestep_graphics::{Input, Location, State, Topology};
use wavestep_ir::shader::pixel;

use crate::fake::{Fake, WHOLE, at};

const COVERAGE: Input = Input::Pixel(pixel::COVERAGE, 0);

/// One pixel, whose eight samples run from left to right.
fn in_a_row() -> State {
    State {
        samples: 8,
        sample_offsets: Some([-7, -5, -3, -1, 1, 3, 5, 7].map(|x| [x, 0])),
        ..State::new([1; 2])
    }
}

#[test]
fn each_of_eight_samples_is_tested_at_its_place() {
    let right_part = [[0.625, -1.0], [9.0, 0.5], [0.625, 2.0]].map(|it| at(1, it));
    let pixels = Fake::new(&right_part)
        .reading(&[COVERAGE])
        .pixels(&in_a_row(), 3);
    assert_eq!(pixels[0].inputs, [0b1110_0000]);
}

#[test]
fn samples_at_the_centre_are_covered_together() {
    let state = State {
        topology: Topology::LineList,
        samples: 2,
        sample_offsets: Some([[0; 2]; 8]),
        ..State::new([4; 2])
    };
    let ends = [[0.5, 0.75], [2.5, 0.75]].map(|it| at(4, it));
    let pixels = Fake::new(&ends).reading(&[COVERAGE]).pixels(&state, 2);
    assert_eq!(
        Vec::from_iter(pixels.iter().map(|it| it.inputs[0])),
        [0b11; 2]
    );
}

#[test]
fn only_what_asks_for_the_sample_moves_there() {
    let mut state = in_a_row();
    state.sample_mask = 1 << 7;
    state.needs.is_per_sample = true;
    let bits = [pixel::POSITION, pixel::PERSPECTIVE, pixel::PERSPECTIVE - 1];
    let values = |state: &State| {
        let fake = Fake::new(&WHOLE).reading(&bits.map(|bit| Input::Pixel(bit, 0)));
        fake.pixels(state, 3)[0].floats()
    };
    assert_eq!(values(&state), [0.9375, 0.46875, 0.46875]);
    state.needs.keeps_centres = true;
    state.needs.position = Location::Centre;
    assert_eq!(values(&state), [0.5, 0.25, 0.46875]);
}
