//! Polygons as their edges and corners, and clip rectangles.

use wavestep_graphics::{ClipRectangles, Conventions, Input, PolygonMode, State, Topology};
use wavestep_ir::shader::{pixel, target};

use crate::fake::{Fake, WHOLE, at};

/// It runs clockwise, so it faces back.
fn square() -> [[f32; 4]; 4] {
    [[1.5, 1.5], [3.5, 1.5], [3.5, 3.5], [1.5, 3.5]].map(|it| at(8, it))
}

fn drawn_as(mode: PolygonMode, topology: Topology) -> State {
    State {
        topology,
        polygon_modes: [mode, PolygonMode::Fill],
        ..State::new([8; 2])
    }
}

#[test]
fn a_polygon_has_no_diagonal() {
    let ring = [
        [1, 1],
        [1, 2],
        [1, 3],
        [2, 1],
        [2, 3],
        [3, 1],
        [3, 2],
        [3, 3],
    ];
    for topology in [Topology::QuadList, Topology::Polygon] {
        for last_provokes in [false, true] {
            let mut state = drawn_as(PolygonMode::Line, topology);
            state.conventions = Conventions {
                last_provokes,
                ..Conventions::VULKAN
            };
            assert_eq!(Fake::new(&square()).places(&state, 4), ring);
            state.polygon_modes[0] = PolygonMode::Point;
            assert_eq!(
                Fake::new(&square()).places(&state, 4),
                [[1, 1], [1, 3], [3, 1], [3, 3]]
            );
            state.culls[0] = true;
            assert_eq!(Fake::new(&square()).places(&state, 4).len(), 0);
        }
    }
}

#[test]
fn a_flag_hides_the_edge_that_starts_at_its_vertex() {
    let mut state = drawn_as(PolygonMode::Line, Topology::QuadList);
    state.needs.has_edge_flags = true;
    let flags = |index| vec![(target::POINT_SIZE, vec![0, u32::from(index == 1)])];
    assert_eq!(
        Fake::with(&square(), flags).places(&state, 4),
        [[3, 1], [3, 2]]
    );
}

#[test]
fn an_edge_has_its_triangles_parameters_and_facing() {
    let inputs = [
        Input::Parameter(0, 0, Some(pixel::PERSPECTIVE)),
        Input::Facing,
    ];
    let values = |mode| {
        let state = drawn_as(mode, Topology::TriangleList);
        let pixels = Fake::new(&square()).reading(&inputs).pixels(&state, 3);
        assert!(pixels.iter().all(|it| it.floats()[1] == -1.0));
        Vec::from_iter(pixels.iter().map(|it| it.floats()[0]))
    };
    assert_eq!(values(PolygonMode::Line), [0.0, 0.5, 1.0, 1.0, 1.5, 2.0]);
    assert_eq!(values(PolygonMode::Point), [0.0, 1.0, 2.0]);
}

#[test]
fn a_rule_chooses_among_clip_rectangles() {
    let only_in_the_first = ClipRectangles {
        corners: [[[1, 1], [3, 3]], [[2, 2], [8, 8]], [[0; 2]; 2], [[0; 2]; 2]],
        rule: 1 << 0b01,
    };
    let state = State {
        clip_rectangles: Some(only_in_the_first),
        ..State::new([8; 2])
    };
    assert_eq!(
        Fake::new(&WHOLE).places(&state, 3),
        [[1, 1], [1, 2], [2, 1]]
    );
}
