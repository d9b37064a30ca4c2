use wavestep_ir::Op;
use wavestep_shaders::Stage::{Fragment, Vertex};
use wavestep_shaders::{Channels, Linkage};

use crate::{Lowered, glsl, linked};

/// The pixel inputs that are used, by their bits.
fn pixel_inputs(it: &Lowered) -> Vec<usize> {
    let is_used = |&bit: &usize| {
        it.insts()
            .any(|inst| inst.args.contains(&it.function.params[2 + bit].value))
    };
    (0..it.function.params.len() - 2).filter(is_used).collect()
}

#[test]
fn an_instanced_attribute_is_fetched_by_the_instance() {
    let text = "layout(location = 0) in ivec4 own;
        layout(location = 1) in mat2 turn;
        void main() { gl_Position = own; gl_Position.xy *= turn; }";
    let linkage = Linkage {
        instanced: 0b110,
        ..Linkage::default()
    };
    let it = linked(Vertex, text, &linkage);
    let fetches = it.calls("struct.buffer.load.format");
    let indices = fetches
        .iter()
        .map(|call| it.function[call.1.args[1]].op.clone());
    assert_eq!(Vec::from_iter(indices), [1, 4, 4].map(Op::Param));
    assert_eq!(it.interface.integer_inputs, [(0, Channels::Signed)].into());
}

#[test]
fn only_vulkans_instance_has_a_base() {
    for (name, offsets) in [
        ("gl_InstanceIndex", &[0][..]),
        ("gl_InstanceID", &[]),
        ("gl_BaseVertex", &[4]),
    ] {
        let it = glsl(
            Vertex,
            &format!("void main() {{ gl_Position = vec4({name}); }}"),
        );
        assert_eq!(it.operands("s.buffer.load", 1), offsets);
        assert_eq!(it.slots(), []);
    }
}

#[test]
fn distances_follow_a_point_size() {
    let it = glsl(
        Vertex,
        "void main() { gl_ClipDistance[2] = 1; gl_CullDistance[1] = 2; }",
    );
    assert_eq!(it.exports(), [(12, 15), (13, 1), (14, 15), (15, 1)]);
    assert_eq!(it.interface.distances, [3, 2]);
}

#[test]
fn a_point_size_is_exported_unless_no_points_are_drawn() {
    let text = "void main() { gl_PointSize = 2; }";
    assert_eq!(glsl(Vertex, text).exports(), [(12, 15), (13, 1)]);
    let linkage = Linkage {
        ignores_point_size: true,
        ..Linkage::default()
    };
    assert_eq!(linked(Vertex, text, &linkage).exports(), [(12, 15)]);
}

#[test]
fn built_ins_take_the_locations_above_the_varyings() {
    let fragment = glsl(
        Fragment,
        "layout(location = 1) in float shade;
         layout(location = 0) out vec4 color;
         void main() { color = vec4(gl_PointCoord, gl_PrimitiveID, gl_ClipDistance[0] * shade); }",
    );
    let it = fragment.interface;
    assert_eq!(
        [it.point_coordinate, it.primitive_number],
        [Some(2), Some(3)]
    );
    assert_eq!(it.inputs, [4, 1]);
    let vertex = linked(
        Vertex,
        "layout(location = 1) out float shade;
         layout(location = 2) out float unread;
         void main() { shade = unread = gl_ClipDistance[0] = 1; }",
        &Linkage {
            varyings: it.varyings,
            ..Linkage::default()
        },
    );
    assert_eq!(vertex.exports()[3..], [(33, 1), (36, 15)]);
}

#[test]
fn a_pixel_exports_integers_stencil_and_a_mask() {
    let it = glsl(
        Fragment,
        "#extension GL_ARB_shader_stencil_export : require
         layout(early_fragment_tests) in;
         layout(location = 0) out uvec2 id;
         layout(location = 2) out int count;
         void main() { id = uvec2(1); count = -1; gl_FragStencilRefARB = 3; gl_SampleMask[0] = 5; }",
    );
    assert_eq!(it.exports(), [(0, 3), (2, 1), (8, 6)]);
    assert_eq!(
        it.interface.integer_outputs,
        [(0, 3), (2, 1), (8, 6)].into()
    );
    assert_eq!(it.interface.signed_targets, [2].into());
    assert!(it.interface.tests_early);
}

#[test]
fn a_second_source_is_colour_1() {
    let it = glsl(
        Fragment,
        "layout(location = 0, index = 0) out vec4 color;
         layout(location = 0, index = 1) out vec4 weight;
         void main() { color = weight = vec4(1); }",
    );
    assert_eq!(it.exports(), [(0, 15), (1, 15)]);
    assert!(it.interface.has_second_source);
}

#[test]
fn each_way_to_interpolate_has_its_inputs() {
    let cases = [
        ("centroid", "p.x", &[2][..], false),
        ("noperspective sample", "p.x", &[4], true),
        ("", "interpolateAtCentroid(p).x", &[1, 2], false),
        ("noperspective", "interpolateAtOffset(p.y, p)", &[5], false),
        ("", "interpolateAtSample(p, 1).x", &[1], false),
        ("", "gl_SamplePosition.x", &[13], true),
        (
            "",
            "gl_SampleMaskIn[0] + gl_NumSamples + float(gl_HelperInvocation)",
            &[14],
            false,
        ),
    ];
    for (qualifiers, value, inputs, is_per_sample) in cases {
        let text =
            format!("{qualifiers} in vec2 p; out float color; void main() {{ color = {value}; }}");
        let it = glsl(Fragment, &text);
        assert_eq!(it.slots(), []);
        assert_eq!(
            (&pixel_inputs(&it)[..], it.interface.is_per_sample),
            (inputs, is_per_sample),
            "{text}"
        );
    }
}

#[test]
fn choosing_a_layer_is_refused() {
    let it = glsl(
        Vertex,
        "#extension GL_ARB_shader_viewport_layer_array : require
         void main() { gl_Layer = 1; }",
    );
    assert_eq!(it.refusal(), Some("writing the built-in `Layer`"));
}
