//! Depth, stencil, masks and blending.

use wavestep_graphics::{
    Blend, BlendOp, Conventions, DepthTest, Factor, Frame, LogicOp, State, StencilOp, StencilTest,
    Target, TargetKind,
};
use wavestep_ir::shader::target;

use crate::fake::{Exports, Fake, WHOLE, floats};

const LESS: Option<DepthTest> = Some(DepthTest {
    compare: [true, false, false],
    writes: true,
    bias: [0.0; 3],
});

/// Draws one pixel that faces back, at depth 0.5.
fn shade(state: &State, frame: Frame, exports: &Exports) -> Frame {
    Fake::new(&WHOLE)
        .shading(|_| exports.clone())
        .draw(state, 3, frame)
}

fn color(frame: &Frame, state: &State, target: usize) -> Option<[f32; 4]> {
    Some(frame.resolve(target, state)?[0].map(f32::from_bits))
}

fn holding(depth: f32, stencil: u8) -> Frame {
    Frame {
        depths: vec![depth],
        stencils: vec![stencil],
        ..Frame::default()
    }
}

fn stencil(compare: [bool; 3], ops: [StencilOp; 3]) -> StencilTest {
    StencilTest {
        compare,
        reference: 0x35,
        read_mask: 0x0f,
        write_mask: 0xff,
        ops,
    }
}

#[test]
fn each_target_takes_its_own_export() {
    let mut state = State::new([1; 2]);
    state.targets[2].kind = TargetKind::Integer;
    state.targets[3] = Target {
        kind: TargetKind::Snorm,
        blend: None,
        logic: None,
        write_mask: 0b1011,
    };
    let exports = vec![
        floats(0, &[7.0]),
        (2, vec![0x7f80_0001]),
        floats(3, &[-2.0, f32::NAN, 0.5, 2.0]),
    ];
    let frame = shade(&state, Frame::default(), &exports);
    assert_eq!(color(&frame, &state, 0), Some([7.0, 0.0, 0.0, 1.0]));
    assert_eq!(color(&frame, &state, 1), None);
    assert_eq!(frame.resolve(2, &state).unwrap(), [[0x7f80_0001, 0, 0, 1]]);
    assert_eq!(color(&frame, &state, 3), Some([-1.0, 0.0, 0.0, 1.0]));
}

#[test]
fn lanes_may_export_different_channels() {
    let exports = [
        vec![(0, vec![1])],
        vec![(0, vec![2, 3, 4, 5])],
        vec![],
        vec![(1, vec![6])],
    ];
    let mut fake = Fake::new(&WHOLE).shading(|it| exports[it.item.index(2)].clone());
    let frame = fake.draw(&State::new([2; 2]), 3, Frame::default());
    let wanted = [[1, 0, 0, 1f32.to_bits()], [2, 3, 4, 5], [0; 4], [0; 4]];
    assert_eq!(frame.targets[0].as_ref().unwrap(), &wanted);
}

#[test]
fn blending_follows_its_equation() {
    use BlendOp::{Add, Max, Min, ReverseSubtract, Subtract};
    use Factor::{
        Constant, ConstantAlpha, Destination, DestinationAlpha, SecondSource, SecondSourceAlpha,
        Source, SourceAlpha, SourceAlphaSaturated, Zero,
    };
    use TargetKind::{Float, Unorm};
    let exports = vec![
        floats(0, &[2.0, 0.5, 0.0, 0.75]),
        floats(1, &[0.25, 0.5, 1.0, 0.125]),
    ];
    for (kind, op, factors, wanted) in [
        (
            Float,
            Add,
            [(SourceAlpha, false), (SourceAlpha, true)],
            [1.625, 0.4375, 0.25, 0.6875],
        ),
        (
            Unorm,
            Add,
            [(SourceAlpha, false), (SourceAlpha, true)],
            [0.875, 0.4375, 0.25, 0.6875],
        ),
        (
            Unorm,
            Subtract,
            [(Zero, true), (Zero, true)],
            [0.5, 0.25, 0.0, 0.25],
        ),
        (
            Float,
            ReverseSubtract,
            [(Destination, false), (Source, true)],
            [-1.5, 0.0, 1.0, -0.25],
        ),
        (
            Float,
            Add,
            [(SourceAlphaSaturated, false), (Zero, false)],
            [1.0, 0.25, 0.0, 0.75],
        ),
        (
            Float,
            Add,
            [(Constant, false), (ConstantAlpha, false)],
            [4.25, 0.125, 0.5, 0.625],
        ),
        (
            Float,
            Add,
            [(DestinationAlpha, false), (SecondSource, false)],
            [1.125, 0.375, 1.0, 0.4375],
        ),
        (
            Float,
            Add,
            [(SecondSourceAlpha, false), (Zero, false)],
            [0.25, 0.0625, 0.0, 0.09375],
        ),
        (Float, Min, [(Zero, false); 2], [0.5, 0.25, 0.0, 0.5]),
        (Float, Max, [(Zero, false); 2], [2.0, 0.5, 1.0, 0.75]),
    ] {
        let mut state = State {
            blend_constant: [2.0, 0.0, 0.0, 0.5],
            ..State::new([1; 2])
        };
        state.needs.has_second_source = true;
        state.targets[0] = Target {
            kind,
            blend: Some([Blend { op, factors }; 2]),
            logic: None,
            write_mask: 0xf,
        };
        let mut frame = Frame::default();
        frame.targets[0] = Some(vec![[0.5, 0.25, 1.0, 0.5].map(f32::to_bits)]);
        let frame = shade(&state, frame, &exports);
        assert_eq!(color(&frame, &state, 0), Some(wanted), "{op:?} {factors:?}");
        assert!(frame.targets[1].is_none());
    }
}

#[test]
fn pixels_are_blended_in_the_order_of_their_primitives() {
    let mut state = State {
        blend_constant: [10.0; 4],
        ..State::new([1; 2])
    };
    let blend = |op| Blend {
        op,
        factors: [(Factor::Zero, true), (Factor::Constant, false)],
    };
    state.targets[0].blend = Some([blend(BlendOp::Add), blend(BlendOp::Max)]);
    let mut fake =
        Fake::new(&WHOLE).shading(|it| vec![floats(0, &[it.place()[2] as f32 + 1.0; 4])]);
    let frame = fake.draw(&state, 12, Frame::default());
    assert_eq!(
        color(&frame, &state, 0),
        Some([1234.0, 1234.0, 1234.0, 4.0])
    );
}

#[test]
fn stencil_has_an_operation_for_each_outcome() {
    use StencilOp::{
        DecrementClamp, DecrementWrap, IncrementClamp, IncrementWrap, Invert, Keep, Replace, Zero,
    };
    let run = |back: StencilTest, frame, exports: Exports| {
        let stencil = Some([back, stencil([false; 3], [Keep; 3])]);
        let frame = shade(
            &State {
                depth: LESS,
                stencil,
                ..State::new([1; 2])
            },
            frame,
            &exports,
        );
        (
            frame.stencils[0],
            frame.depths[0],
            frame.targets[0].is_some(),
        )
    };
    let red = || vec![floats(0, &[1.0])];
    let less = stencil([true, false, false], [Zero, Invert, Replace]);
    assert_eq!(run(less, holding(1.0, 0xf5), red()), (0, 1.0, false));
    assert_eq!(run(less, holding(0.5, 0x06), red()), (0xf9, 0.5, false));
    assert_eq!(run(less, holding(1.0, 0x06), red()), (0x35, 0.5, true));
    assert_eq!(run(less, holding(1.0, 0x06), vec![]), (0x06, 1.0, false));
    assert_eq!(
        run(
            StencilTest {
                write_mask: 0x11,
                ..less
            },
            holding(1.0, 0x06),
            red()
        )
        .0,
        0x17
    );
    let exported = vec![(target::DEPTH, vec![(-3f32).to_bits(), 0x142])];
    assert_eq!(run(less, holding(0.25, 0x03), exported), (0x42, 0.0, false));
    for (op, wanted) in [
        (IncrementClamp, [1, 255]),
        (IncrementWrap, [1, 0]),
        (DecrementClamp, [0, 254]),
        (DecrementWrap, [255, 254]),
    ] {
        assert_eq!(
            [0, 255].map(|it| run(stencil([true; 3], [op; 3]), holding(1.0, it), red()).0),
            wanted
        );
    }
}

#[test]
fn early_tests_spare_hidden_pixels_and_outlast_a_discard() {
    for (tests_early, shaded, depth) in [(false, 2, 1.0), (true, 1, 0.5)] {
        let mut state = State {
            depth: LESS,
            ..State::new([1; 2])
        };
        state.needs.tests_early = tests_early;
        let mut fake = Fake::new(&WHOLE).shading(|_| Vec::new());
        assert_eq!(fake.draw(&state, 6, holding(1.0, 0)).depths, [depth]);
        assert_eq!(fake.lanes[1].len(), shaded);
    }
}

#[test]
fn each_sample_has_its_own_depth() {
    // Depth is x within the pixel.
    let corners = WHOLE.map(|[x, y, _, w]| [x, y, (x + 1.0) / 2.0, w]);
    for bits in 0..4 {
        let mut state = State {
            samples: 4,
            depth: LESS,
            ..State::new([1; 2])
        };
        state.needs.tests_early = bits & 1 != 0;
        state.needs.is_per_sample = bits & 2 != 0;
        let frame = Frame {
            depths: vec![0.75; 4],
            ..Frame::default()
        };
        let frame = Fake::new(&corners).draw(&state, 3, frame);
        assert_eq!(frame.depths, [0.375, 0.75, 0.125, 0.625]);
        assert_eq!(color(&frame, &state, 0), Some([0.75; 4]));
    }
}

#[test]
fn masks_and_alpha_narrow_the_coverage() {
    let written = |state: &State, alpha: f32, mask| {
        let exports = vec![
            floats(0, &[1.0, 1.0, 1.0, alpha]),
            (target::DEPTH, vec![0, 0, mask]),
        ];
        let [plane, ..] = shade(state, Frame::default(), &exports).targets;
        (plane.iter().flatten().rev()).fold(0, |all, it| all << 1 | u32::from(it[0] != 0))
    };
    let mut state = State {
        samples: 4,
        alpha_to_coverage: true,
        ..State::new([1; 2])
    };
    assert_eq!(
        [0.0, 0.25, 0.3, 1.0].map(|it| written(&state, it, 0xf)),
        [0, 1, 0b11, 0b1111]
    );
    state.sample_mask = 0b1101;
    assert_eq!(written(&state, 0.7, 0b1110), 0b0100);
    state.samples = 1;
    assert_eq!(
        [
            written(&state, 0.4, 1),
            written(&state, 0.6, 1),
            written(&state, 1.0, 2)
        ],
        [0, 1, 0]
    );
    state.conventions = Conventions::OPENGL;
    assert_eq!(written(&state, 0.0, 0), 1);
}

#[test]
fn integers_resolve_to_their_first_sample() {
    let mut state = State {
        samples: 4,
        ..State::new([2, 1])
    };
    state.targets[0].kind = TargetKind::Integer;
    let mut frame = Frame::default();
    frame.targets[0] = Some((1..=8).map(|it| [it; 4]).collect());
    assert_eq!(frame.resolve(0, &state).unwrap(), [[1; 4], [2; 4]]);
}

#[test]
fn a_logic_operation_works_on_the_bits_that_are_stored() {
    const XOR: u8 = 0b0110;
    const NOT_SOURCE: u8 = 0b0011;
    let steps = |value: f32, one: f32| (value / one).to_bits();
    let cases = [
        (
            TargetKind::Unorm,
            XOR,
            15,
            [steps(5.0, 15.0), steps(3.0, 15.0), steps(6.0, 15.0)],
        ),
        (TargetKind::Unorm, NOT_SOURCE, 15, [steps(30.0, 15.0), 7, 0]),
        (
            TargetKind::Snorm,
            NOT_SOURCE,
            7,
            [steps(2.0, 7.0), 0, steps(-3.0, 7.0)],
        ),
        (TargetKind::Integer, NOT_SOURCE, 255, [5, 0, 250]),
    ];
    for (kind, table, greatest, [source, stored, wanted]) in cases {
        let mut state = State::new([1; 2]);
        state.targets[0].kind = kind;
        state.targets[0].logic = Some(LogicOp {
            table,
            greatest: [greatest; 4],
        });
        let mut frame = Frame::default();
        frame.targets[0] = Some(vec![[stored; 4]]);
        let frame = shade(&state, frame, &vec![(target::COLOR, vec![source; 4])]);
        assert_eq!(frame.resolve(0, &state).unwrap(), [[wanted; 4]], "{kind:?}");
    }
}

#[test]
fn one_minus_a_signed_factor_can_pass_one() {
    let mut state = State::new([1; 2]);
    let factors = [(Factor::Source, true), (Factor::Zero, false)];
    state.targets[0].kind = TargetKind::Snorm;
    state.targets[0].blend = Some(
        [Blend {
            op: BlendOp::Add,
            factors,
        }; 2],
    );
    let frame = shade(&state, Frame::default(), &vec![floats(0, &[-0.5; 4])]);
    assert_eq!(color(&frame, &state, 0), Some([-0.75; 4]));
}

#[test]
fn bounds_test_the_stored_depth_at_its_precision() {
    let state = State {
        depth: LESS,
        depth_bits: Some(8),
        depth_bounds: Some([0.6, 0.75]),
        ..State::new([1; 2])
    };
    let passed =
        |steps: f32| shade(&state, holding(steps / 255.0, 0), &vec![floats(0, &[1.0])]).passed;
    assert_eq!([152.0, 153.0, 191.0, 192.0].map(passed), [0, 1, 1, 0]);
}
