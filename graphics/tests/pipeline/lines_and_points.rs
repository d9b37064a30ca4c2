//! The diamond-exit rule, rectangles, and points.

use wavestep_graphics::{Conventions, Input, State, Stipple, Topology, Viewport};
use wavestep_ir::shader::{pixel, target};

use crate::fake::{Fake, at, floats};

fn of(topology: Topology) -> State {
    State {
        topology,
        ..State::new([8; 2])
    }
}

fn line(state: &State, ends: [[f32; 2]; 2]) -> Vec<[u32; 2]> {
    Fake::new(&ends.map(|it| at(8, it))).places(state, 2)
}

#[test]
fn a_line_has_its_first_pixel_and_not_its_last() {
    for conventions in [Conventions::VULKAN, Conventions::OPENGL] {
        let state = State {
            conventions,
            ..of(Topology::LineList)
        };
        assert_eq!(
            line(&state, [[1.5, 2.5], [4.5, 2.5]]),
            [[1, 2], [2, 2], [3, 2]]
        );
        assert_eq!(
            line(&state, [[4.5, 2.5], [1.5, 2.5]]),
            [[2, 2], [3, 2], [4, 2]]
        );
        assert_eq!(
            line(&state, [[0.5, 0.5], [1.5, 3.5]]),
            [[0, 0], [0, 1], [1, 2]]
        );
        assert_eq!(line(&state, [[3.0, 1.0], [3.0, 3.0]]), [[2, 1], [2, 2]]);
        assert_eq!(line(&state, [[1.4, 1.5], [1.6, 1.5]]).len(), 0);
    }
}

#[test]
fn direct3ds_diamonds_lack_their_left_and_right_corners() {
    let mut state = of(Topology::LineList);
    let flat = [[2.0, 1.5], [4.0, 1.5]];
    assert_eq!(line(&state, flat), [[1, 1], [2, 1]]);
    state.line_rules.has_direct3d_diamond = true;
    assert_eq!(line(&state, flat), [[2, 1], [3, 1]]);
    // They have their lower corner.
    assert_eq!(line(&state, [[1.5, 2.0], [1.5, 4.0]]), [[1, 1], [1, 2]]);
}

#[test]
fn a_last_pixel_is_kept_once_its_centre_is_passed() {
    let mut state = of(Topology::LineList);
    state.line_rules.draws_last_pixel = true;
    for (start, end, count) in [
        (1.5, 3.375, 2),
        (1.5, 3.625, 3),
        (5.5, 3.625, 2),
        (5.5, 3.375, 3),
    ] {
        assert_eq!(
            line(&state, [[start, 0.5], [end, 0.5]]).len(),
            count,
            "{start} to {end}"
        );
    }
}

#[test]
fn a_stipple_runs_on_along_a_strip() {
    let corners = [[0.5, 0.5], [3.5, 0.5], [3.5, 5.5]].map(|it| at(8, it));
    let places = |restarts_each_line| {
        let mut state = of(Topology::LineStrip);
        state.line_rules.stipple = Some(Stipple {
            pattern: 0b0101,
            repeat: 2,
            restarts_each_line,
        });
        Fake::new(&corners).places(&state, 3)
    };
    assert_eq!(places(false), [[0, 0], [1, 0], [3, 1], [3, 2]]);
    assert_eq!(places(true), [[0, 0], [1, 0], [3, 0], [3, 1], [3, 4]]);
}

/// The specification's rule, with a real perturbation and one diamond at a time.
fn exits(ends: [[f32; 2]; 2], [x, y]: [u32; 2]) -> bool {
    let [from, to] = ends.map(|end| {
        let u = f64::from(end[0]) - 1e-4 - f64::from(x) - 0.5;
        let v = f64::from(end[1]) - 1e-8 - f64::from(y) - 0.5;
        // Turned by 45 degrees, the diamond is a square.
        [u + v, u - v]
    });
    let mut inside = [0f64, 1.0];
    for axis in 0..2 {
        let [a, b] = [-0.5, 0.5].map(|side| (side - from[axis]) / (to[axis] - from[axis]));
        inside = [inside[0].max(a.min(b)), inside[1].min(a.max(b))];
    }
    inside[0] < inside[1] && to.iter().any(|it| it.abs() > 0.5)
}

#[test]
fn a_line_draws_the_diamonds_that_it_leaves() {
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..3000 {
        let steps = [1, 2, 4][random.usize(..3)];
        let mut coordinate = || random.i32(-steps..=9 * steps) as f32 / steps as f32;
        let ends = [(); 2].map(|()| [coordinate(), coordinate()]);
        let wanted = (0..64)
            .map(|it| [it / 8, it % 8])
            .filter(|&it| exits(ends, it));
        assert_eq!(
            line(&of(Topology::LineList), ends),
            Vec::from_iter(wanted),
            "{ends:?}"
        );
    }
}

#[test]
fn a_clipped_line_keeps_its_weights() {
    // From x = 0.5 to 8.5. The first quarter of it in clip space, which is half in the picture, is too near.
    let ends = [[-0.875, -0.875, -0.5, 1.0], [3.375, -2.625, 1.5, 3.0]];
    let inputs =
        [pixel::PERSPECTIVE, pixel::LINEAR, pixel::POSITION + 2].map(|it| Input::Pixel(it, 0));
    let pixels = Fake::new(&ends)
        .reading(&inputs)
        .pixels(&of(Topology::LineList), 2);
    assert_eq!(
        Vec::from_iter(pixels.iter().map(|it| it.place()[0])),
        [4, 5, 6, 7]
    );
    assert_eq!(pixels[2].floats(), [0.5, 0.75, 0.25]);
}

#[test]
fn a_multisampled_line_is_a_rectangle() {
    let state = State {
        samples: 4,
        ..of(Topology::LineList)
    };
    let ends = [[1.0, 2.0], [2.5, 2.0]].map(|it| at(8, it));
    let pixels = Fake::new(&ends)
        .reading(&[Input::Pixel(pixel::COVERAGE, 0)])
        .pixels(&state, 2);
    let found = Vec::from_iter(
        pixels
            .iter()
            .map(|it| [it.place()[0], it.place()[1], it.inputs[0]]),
    );
    assert_eq!(
        found,
        [
            [1, 1, 0b1100],
            [1, 2, 0b0011],
            [2, 1, 0b0100],
            [2, 2, 0b0001]
        ]
    );
}

#[test]
fn a_point_has_a_size_and_is_clipped_by_its_centre() {
    let mut state = of(Topology::PointList);
    state.viewport = Some(Viewport {
        rect: [0.0, 0.0, 4.0, 4.0],
        depths: [0.0, 1.0],
    });
    let count = |centre, size: &[f32]| {
        let centre = [at(4, centre)];
        Fake::with(&centre, |_| vec![floats(target::POINT_SIZE, size)])
            .places(&state, 1)
            .len()
    };
    for size in [&[][..], &[0.1], &[-3.0], &[f32::NAN]] {
        assert_eq!(count([1.2, 1.0], size), 1);
    }
    assert_eq!(count([3.5, 3.5], &[3.0]), 9);
    assert_eq!(count([4.25, 3.5], &[3.0]), 0);
    assert_eq!(count([2.0, 2.0], &[f32::INFINITY]), 64);
}

#[test]
fn a_discard_band_says_how_far_out_of_view_wide_points_and_lines_may_lie() {
    let count = |topology, band: f32, places: &[[f32; 2]]| {
        let state = State {
            discard_band: Some([band, 1.0]),
            point_sizes: [2.0; 2],
            line_width: 2.0,
            ..of(topology)
        };
        let corners = Vec::from_iter(places.iter().map(|&it| at(8, it)));
        Fake::new(&corners).places(&state, places.len() as _).len()
    };
    for (band, pixels) in [(1.0, 0), (1.25, 2)] {
        assert_eq!(count(Topology::PointList, band, &[[8.25, 4.0]]), pixels);
        assert_eq!(
            count(Topology::LineList, band, &[[-0.25, 2.0], [-0.25, 4.0]]),
            pixels
        );
    }
}

#[test]
fn a_points_coordinate_runs_down_the_picture() {
    for (conventions, [first, second]) in [
        (Conventions::VULKAN, [0.25, 0.75]),
        (Conventions::OPENGL, [0.75, 0.25]),
    ] {
        let mut state = State {
            conventions,
            ..of(Topology::PointList)
        };
        state.needs.point_coordinate = Some(3);
        let centre = [at(8, [3.0, 5.0]).map(|it| 2.0 * it)];
        let inputs = [0, 1].map(|it| Input::Parameter(3, it, Some(pixel::PERSPECTIVE)));
        let fake = Fake::with(&centre, |_| vec![floats(target::POINT_SIZE, &[2.0])]);
        let found = Vec::from_iter(
            fake.reading(&inputs)
                .pixels(&state, 1)
                .iter()
                .map(|it| it.floats()),
        );
        assert_eq!(
            found,
            [[0.25, first], [0.25, second], [0.75, first], [0.75, second]]
        );
    }
}
