//! Topologies, restart, provoking vertices and instances.

use wavestep_graphics::{Conventions, Frame, Input, Item, PrimitiveKind, RESTART, State, Topology};
use wavestep_ir::shader::{pixel, target};

use crate::fake::{Fake, WHOLE, at, floats};

#[test]
fn strips_and_fans_equal_their_lists() {
    use Topology::{LineList, LineStrip, TriangleFan, TriangleList, TriangleStrip};
    const STRIP: [u32; 11] = [0, 1, 2, 3, 4, RESTART, 5, RESTART, 6, 7, 8];
    let lines = [0, 1, 1, 2, 2, 3, 3, 4, 6, 7, 7, 8];
    let cases = [
        (
            Conventions::VULKAN,
            TriangleStrip,
            TriangleList,
            [0, 1, 2, 1, 3, 2, 2, 3, 4, 6, 7, 8],
        ),
        (
            Conventions::OPENGL,
            TriangleStrip,
            TriangleList,
            [0, 1, 2, 2, 1, 3, 2, 3, 4, 6, 7, 8],
        ),
        (
            Conventions::VULKAN,
            TriangleFan,
            TriangleList,
            [1, 2, 0, 2, 3, 0, 3, 4, 0, 7, 8, 6],
        ),
        (
            Conventions::OPENGL,
            TriangleFan,
            TriangleList,
            [0, 1, 2, 0, 2, 3, 0, 3, 4, 6, 7, 8],
        ),
        (Conventions::VULKAN, LineStrip, LineList, lines),
        (Conventions::OPENGL, LineStrip, LineList, lines),
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for &(conventions, joined, listed, list) in cases.iter().cycle().take(60) {
        let positions = [(); 9].map(|()| at(16, [random.f32() * 16.0, random.f32() * 16.0]));
        let [strip, list] = [(joined, &STRIP[..]), (listed, &list)].map(|(topology, indices)| {
            let state = State {
                conventions,
                topology,
                ..State::new([16; 2])
            };
            let inputs = Input::of_si_pixel([1 << pixel::PERSPECTIVE | 1 << pixel::FACE; 2]);
            let mut fake = Fake::new(&positions).reading(&inputs);
            fake.render(&state, indices, 1, Frame::default());
            fake.lanes[1].clone()
        });
        assert!(
            !strip.is_empty() && strip == list,
            "{conventions:?} {joined:?}"
        );
    }
}

#[test]
fn the_provoking_vertex_is_p0_and_numbers_go_on_after_a_restart() {
    let positions = [[0.5, 0.5], [7.5, 0.5], [0.5, 7.5]].map(|it| at(8, it));
    let indices = [0, 1, 2, 3, RESTART, 4, 5, 6];
    for (topology, wanted) in [
        (Topology::TriangleList, [&[0, 4][..], &[2, 6]]),
        (Topology::TriangleStrip, [&[0, 1, 4], &[2, 3, 6]]),
        (Topology::LineList, [&[0, 2, 4], &[1, 3, 5]]),
        (Topology::PointList, [&[0, 1, 2, 3, 4, 5, 6]; 2]),
    ] {
        for (conventions, wanted) in [Conventions::VULKAN, Conventions::OPENGL]
            .into_iter()
            .zip(wanted)
        {
            let mut state = State {
                conventions,
                topology,
                ..State::new([8; 2])
            };
            state.needs.primitive_number = Some(2);
            let mut fake = Fake::new(&positions);
            fake.render(&state, &indices, 2, Frame::default());
            let flat = fake.lanes[1].iter().map(|it| {
                [
                    it.parameters[2][0][0],
                    f32::from_bits(it.parameters[0][0][0]) as u32,
                ]
            });
            let mut found = Vec::from_iter(flat);
            found.dedup();
            let wanted = Vec::from_iter((0..).zip(wanted).map(|(number, &it)| [number, it]));
            assert_eq!(found, wanted.repeat(2), "{topology:?} {conventions:?}");
        }
    }
}

#[test]
fn only_named_vertices_are_shaded_and_each_once_for_an_instance() {
    let mut fake = Fake::new(&WHOLE);
    let indices = [3_000_000_000, 7, 2, RESTART, 7, 2, 3_000_000_000];
    fake.render(&State::new([2; 2]), &indices, 2, Frame::default());
    let wanted = [0, 1].map(|n| [2, 7, 3_000_000_000].map(|it| [it, 0, 0, n, it, n, 0, 1]));
    let found = Vec::from_iter(fake.lanes[0].iter().map(|it| &it.inputs[..]));
    assert_eq!(found, wanted.as_flattened());
    assert_eq!(fake.lanes[1].len(), 16);
    assert_eq!(fake.batches, [[0, 1], [1, 1]]);
}

#[test]
fn many_instances_share_wavefronts_and_come_in_chunks() {
    let mut fake = Fake::new(&WHOLE).shading(|it| vec![(0, vec![it.parameters[0][0][0]])]);
    fake.vertex = Box::new(|index, instance| {
        let mut position = WHOLE[index as usize];
        position[2] = if instance % 1000 == 999 { 0.5 } else { -1.0 };
        vec![
            floats(target::POSITION, &position),
            (target::PARAMETER, vec![instance]),
        ]
    });
    let frame = fake.render(&State::new([1; 2]), &[0, 1, 2], 12_000, Frame::default());
    // 10,922 instances fit 512 wavefronts, and 1,078 are left.
    assert_eq!(fake.batches, [[0, 512], [0, 51], [1, 1]]);
    assert_eq!(fake.links, [1]);
    assert_eq!(frame.targets[0].as_ref().unwrap()[0][0], 11_999);
}

#[test]
fn an_empty_draw_links_and_shades_nothing() {
    for (indices, instances) in [(&[RESTART][..], u32::MAX), (&[], 1), (&[0, 1, 2], 0)] {
        let mut fake = Fake::new(&WHOLE);
        let frame = fake.render(&State::new([2; 2]), indices, instances, Frame::default());
        assert!(fake.links == [0] && fake.batches.is_empty() && frame.targets[0].is_none());
    }
}

#[test]
fn items_say_what_they_are() {
    let vertex = |instance| Item::Vertex { index: 3, instance }.to_string();
    assert_eq!(
        [vertex(0), vertex(2)],
        ["vertex 3", "vertex 3 of instance 2"]
    );
    let pixel = |sample, kind, instance| Item::Pixel {
        at: [1, 2],
        sample,
        kind,
        primitive: 5,
        instance,
    };
    assert_eq!(
        pixel(None, PrimitiveKind::Triangle, 0).to_string(),
        "pixel (1, 2) of triangle 5"
    );
    assert_eq!(
        format!("{:#}", pixel(Some(3), PrimitiveKind::Line, 1)),
        "sample 3 of pixel (1, 2), of line 5 of instance 1"
    );
}
