//! Coverage, clipping, facing, the viewport and depth.

use wavestep_graphics::{Conventions, DepthTest, Frame, Input, State, Topology, Viewport};
use wavestep_ir::shader::{pixel, target};

use crate::fake::{Fake, WHOLE, at, floats};

const DEPTH: Input = Input::Pixel(pixel::POSITION + 2, 0);

fn block(columns: std::ops::Range<u32>, rows: std::ops::Range<u32>) -> Vec<[u32; 2]> {
    columns
        .flat_map(|x| rows.clone().map(move |y| [x, y]))
        .collect()
}

fn viewing(rect: [f32; 4], depths: [f32; 2]) -> State {
    State {
        viewport: Some(Viewport { rect, depths }),
        ..State::new([8; 2])
    }
}

#[test]
fn a_centre_on_the_top_or_left_edge_is_inside() {
    let corners = [[0.5, 0.5], [2.5, 0.5], [0.5, 2.5]].map(|it| at(4, it));
    for conventions in [Conventions::VULKAN, Conventions::OPENGL] {
        let state = State {
            conventions,
            ..State::new([4; 2])
        };
        assert_eq!(
            Fake::new(&corners).places(&state, 3),
            [[0, 0], [0, 1], [1, 0]]
        );
    }
}

#[test]
fn a_fan_that_fills_the_picture_covers_each_sample_once() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..400 {
        let size = random.u32(1..20);
        let far = [1.0, 3.0, 1e6][random.usize(..3)];
        let [x, y] = [(); 2].map(|()| random.i32(-16..=16) as f32 / 16.0);
        let rim = [[-far, -far], [far, -far], [far, far], [-far, far]].map(|[x, y]| {
            let w = [0.5, 1.0, 4.0][random.usize(..3)];
            [x * w, y * w, 0.5 * w, w]
        });
        let fan = [&[[x, y, 0.5, 1.0]][..], &rim, &rim[..1]].concat();
        let mut state = State::new([size; 2]);
        state.topology = Topology::TriangleFan;
        state.samples = [1, 4][random.usize(..2)];
        state.needs.is_per_sample = random.bool();
        let mut covered = vec![0; (size * size) as usize];
        for lane in Fake::new(&fan)
            .reading(&[Input::Pixel(pixel::COVERAGE, 0)])
            .pixels(&state, 6)
        {
            let samples = &mut covered[lane.item.index(size)];
            assert_eq!(*samples & lane.inputs[0], 0, "{fan:?} at {size}");
            *samples |= lane.inputs[0];
        }
        assert!(
            covered.iter().all(|&it| it == (1 << state.samples) - 1),
            "{fan:?} at {size}"
        );
    }
}

#[test]
fn weights_belong_to_the_whole_triangle_even_with_a_corner_behind_the_eye() {
    let corners = [
        [-2.0, 1.0, 1.0, 2.0],
        [2.0, 1.0, 1.0, 2.0],
        [0.0, 1.0, -2.0, -1.0],
    ];
    let inputs = Input::of_si_pixel([1 << pixel::PERSPECTIVE | 0xf << pixel::POSITION; 2]);
    let pixels = Fake::new(&corners)
        .reading(&inputs)
        .pixels(&State::new([16; 2]), 3);
    assert!(pixels.len() > 16);
    for values in pixels.iter().map(|it| it.floats()) {
        let [i, j] = [values[0], values[1]];
        let [x, y, z, w] = [0, 1, 2, 3]
            .map(|at| corners[0][at] * (1.0 - i - j) + corners[1][at] * i + corners[2][at] * j);
        let found = [(x / w + 1.0) * 8.0, (y / w + 1.0) * 8.0, z / w, w];
        assert!(
            found
                .iter()
                .zip(&values[2..])
                .all(|(a, b)| (a - b).abs() < 1e-3),
            "{values:?}"
        );
    }
}

#[test]
fn facing_follows_the_picture() {
    for bits in 0..8 {
        let [is_opengl, is_upside_down, is_front_clockwise] = [1, 2, 4].map(|it| bits & it != 0);
        let rect = if is_upside_down {
            [0.0, 8.0, 8.0, -8.0]
        } else {
            [0.0, 0.0, 8.0, 8.0]
        };
        let state = State {
            conventions: [Conventions::VULKAN, Conventions::OPENGL][usize::from(is_opengl)],
            is_front_clockwise,
            culls: [true, false],
            ..viewing(rect, [0.0, 1.0])
        };
        let frame = Fake::new(&WHOLE).draw(&state, 3, Frame::default());
        let looks_clockwise = is_opengl == is_upside_down;
        assert_eq!(frame.culled == 0, looks_clockwise == is_front_clockwise);
        assert_eq!(frame.culled == 0, frame.targets[0].is_some());
    }
}

#[test]
fn nothing_is_drawn_outside_the_viewport_or_the_scissor() {
    let places = |state: &State| Fake::new(&WHOLE).places(state, 3);
    assert_eq!(
        places(&viewing([1.0, 6.0, 2.0, -3.0], [0.0, 1.0])),
        block(1..3, 3..6)
    );
    assert_eq!(
        places(&viewing([0.5, 0.75, 2.0, 2.0], [0.0, 1.0])),
        block(0..2, 1..3)
    );
    let mut state = viewing([-1e8, 2.0, 2e8, 1e9], [0.0, 1.0]);
    state.scissor = Some([5, 1, u32::MAX, 3]);
    assert_eq!(places(&state), block(5..8, 2..4));
}

#[test]
fn wild_numbers_do_not_panic() {
    let wild = [
        0.0,
        1.0,
        -1.0,
        0.5,
        8.0,
        1e-38,
        -1e30,
        f32::MAX,
        f32::INFINITY,
        f32::NAN,
    ];
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..20_000 {
        let count = random.usize(4..=wild.len());
        let [rect, rows @ ..] = [(); 7].map(|()| [(); 4].map(|()| wild[random.usize(..count)]));
        let mut state = viewing(rect, [rect[1], rect[0]]);
        state.viewport.take_if(|_| random.bool());
        state.topology = [
            Topology::PointList,
            Topology::LineStrip,
            Topology::TriangleList,
        ][random.usize(..3)];
        state.samples = [1, 4][random.usize(..2)];
        state.needs.distances = [random.u32(..3), random.u32(..10)];
        let more = |at: usize| {
            [target::POINT_SIZE, target::DISTANCES]
                .map(|it| floats(it, &rows[3 + at]))
                .into()
        };
        Fake::with(&rows[..3], more).pixels(&state, 3);
    }
}

#[test]
fn distances_clip_and_cull() {
    let places = |distances| {
        let mut state = State::new([8; 2]);
        state.needs.distances = distances;
        let more = |at: usize| {
            let [x, y, ..] = WHOLE[at];
            vec![
                floats(target::DISTANCES, &[x, 1.0, 1.0, 1.0]),
                floats(target::DISTANCES + 1, &[-0.5 - y, -1.0]),
            ]
        };
        Fake::with(&WHOLE, more).places(&state, 3)
    };
    assert_eq!(places([1, 0]), block(4..8, 0..8));
    assert_eq!(places([5, 0]), block(4..8, 0..2));
    assert_eq!(places([0, 5]), block(0..8, 0..8));
    assert_eq!(places([1, 5]), block(0..0, 0..0));
}

#[test]
fn depth_is_clipped_and_then_takes_the_viewports_range() {
    // Z runs from -1 at the left to 1 at the right.
    let corners = WHOLE.map(|[x, y, _, w]| [x, y, x, w]);
    let depths = |conventions| {
        let state = State {
            conventions,
            ..viewing([0.0, 0.0, 4.0, 1.0], [1.0, 0.5])
        };
        let pixels = Fake::new(&corners).reading(&[DEPTH]).pixels(&state, 3);
        Vec::from_iter(pixels.iter().map(|it| it.floats()[0]))
    };
    assert_eq!(depths(Conventions::VULKAN), [0.875, 0.625]);
    assert_eq!(
        depths(Conventions::OPENGL),
        [0.9375, 0.8125, 0.6875, 0.5625]
    );
}

#[test]
fn bias_has_steps_a_slope_and_a_limit() {
    // Depth starts at 1/4, and rises by 1/32 with each column to 3/4.
    let corners = WHOLE.map(|[x, y, _, w]| [x, y, 0.375 + x / 8.0, w]);
    let added = |bias| {
        let depth = Some(DepthTest {
            compare: [true; 3],
            writes: true,
            bias,
        });
        let state = State {
            depth,
            ..State::new([8; 2])
        };
        Fake::new(&corners).reading(&[DEPTH]).pixels(&state, 3)[0].floats()[0] - 17.0 / 64.0
    };
    assert_eq!(added([16.0, 0.0, 0.0]), 1.0 / 1_048_576.0);
    assert_eq!(added([0.0, 2.0, -0.01]), 0.0625);
    assert_eq!(added([0.0, 8.0, 0.125]), 0.125);
    assert_eq!(added([0.0, -8.0, -0.125]), -0.125);
}
