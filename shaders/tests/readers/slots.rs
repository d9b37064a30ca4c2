use wavestep_ir::Op;
use wavestep_shaders::Stage::{Compute, Fragment, Vertex};
use wavestep_shaders::{Binding, Linkage, ResourceKind};

use crate::{glsl, linked};

#[test]
fn low_bindings_of_set_0_keep_their_slots_and_writes_take_the_lowest_others() {
    let it = glsl(
        Fragment,
        "layout(binding = 0) uniform Unused { float unused; };
         layout(binding = 2) uniform Near { vec2 near; };
         layout(binding = 20) uniform Far { vec4 far; };
         layout(set = 1, binding = 0) uniform sampler2D picture;
         layout(set = 2, binding = 0) buffer Log { vec4 last; };
         void main() { last = texture(picture, near) + far; }",
    );
    let slots = [("Near", 2), ("Far", 4), ("picture", 3), ("Log", 1)];
    assert_eq!(it.slots(), slots.map(|(name, slot)| (name, Some(slot))));
    assert_eq!(it.interface.bindings, 21);
}

#[test]
fn a_kernel_takes_only_plain_buffers_of_set_0_as_arguments() {
    let it = glsl(
        Compute,
        "layout(binding = 0) uniform sampler2D picture;
         layout(binding = 1) buffer Plain { float plain[]; };
         layout(binding = 2) buffer Many { float many[]; } all[2];
         void main() { plain[0] = texture(picture, vec2(0)).x + all[1].many.length(); }",
    );
    assert_eq!(
        it.slots(),
        [("picture", Some(4)), ("Plain", None), ("Many", Some(5))]
    );
    assert_eq!(it.function.params.len(), 3);
    assert_eq!(it.names("image."), ["sample.lz.2d"]);
}

#[test]
fn only_a_buffer_that_is_stored_to_is_written_and_read_afresh() {
    let it = glsl(
        Vertex,
        "layout(binding = 0) buffer Read { uint step; };
         layout(binding = 1) buffer Counted { uint count; uint copy; };
         layout(binding = 1) buffer Alias { uint words[8]; };
         void main() { copy = words[7]; atomicAdd(count, step); }",
    );
    let resources = it.interface.resources.values();
    assert_eq!(
        Vec::from_iter(resources.map(|it| (it.kind, it.is_written))),
        [
            (ResourceKind::Buffer(4), false),
            (ResourceKind::Buffer(32), true)
        ]
    );
    assert_eq!(it.names("raw.buffer."), ["load", "store", "atomic.add"]);
    assert_eq!(it.operands("raw.buffer.load", 1), [28]);
    assert_eq!(it.names("s.buffer."), ["load"]);
}

#[test]
fn a_float_is_added_to_a_buffer_by_exchange() {
    let it = glsl(
        Fragment,
        "#extension GL_EXT_shader_atomic_float : require
         layout(binding = 0) buffer Sum { float sum; };
         void main() { atomicAdd(sum, 1.5); }",
    );
    assert_eq!(it.names("raw.buffer."), ["atomic.cmpswap"]);
}

const UNBOUNDED: &str = "#extension GL_EXT_nonuniform_qualifier : require
    layout(binding = 0) uniform sampler2D pictures[];
    layout(location = 0) flat in int index;
    layout(location = 0) out vec4 color;
    vec4 look(sampler2D picture) { return texture(picture, vec2(0)); }
    void main() { color = look(pictures[nonuniformEXT(index)]) + look(pictures[2]); }";

fn with_length(length: u32) -> crate::Lowered {
    let linkage = Linkage {
        lengths: [(Binding::new(0), length)].into(),
        ..Linkage::default()
    };
    linked(Fragment, UNBOUNDED, &linkage)
}

#[test]
fn a_variable_index_reaches_each_element_that_is_bound() {
    assert_eq!(glsl(Fragment, UNBOUNDED).names("image.").len(), 8 + 1);
    let it = with_length(4);
    let optional = it.interface.resources.values().map(|it| it.is_optional);
    assert_eq!(Vec::from_iter(optional), [false, true, false, true]);
}

#[test]
fn the_table_fills_around_the_drivers_slots() {
    let it = with_length(126);
    let slots = it.slots().into_iter().filter_map(|it| it.1);
    assert!(slots.eq((0..15).chain(17..128)));
    for length in [127, u32::MAX] {
        assert!(with_length(length).refusal().unwrap().contains("128 slots"));
    }
}

#[test]
fn arrays_of_arrays_are_flattened_and_stores_are_branched_to() {
    let it = glsl(
        Compute,
        "layout(binding = 0) uniform Block { int x; } blocks[2][3];
         layout(binding = 1, r32i) uniform iimage2D images[3];
         void main() { imageAtomicAdd(images[blocks[1][2].x], ivec2(0), 1); }",
    );
    let last = Binding {
        element: 5,
        ..Binding::new(0)
    };
    assert_eq!(it.interface.resources.keys().next(), Some(&last));
    let uniform = &it.interface.uniforms[5];
    assert_eq!(
        (&*uniform.name, uniform.binding),
        ("Block[5].x", Some(last))
    );
    assert_eq!(it.names("image."), ["atomic.add.2d"; 3]);
    assert!(
        it.insts()
            .any(|it| matches!(&it.op, Op::Phi(arms) if arms.len() == 3))
    );
}

#[test]
fn loose_uniforms_may_hold_samplers() {
    let it = glsl(
        Fragment,
        "struct Layer { float weight; sampler2D picture; };
         uniform Layer layers[2];
         out vec4 color;
         vec4 look(Layer it) { return it.weight * texture(it.picture, vec2(0)); }
         void main() { color = look(layers[1]); }",
    );
    assert_eq!(it.slots(), [("layers.picture", Some(0)), ("", Some(14))]);
    assert_eq!(it.interface.resources.keys().next().unwrap().element, 1);
    assert_eq!(it.operands("s.buffer.load", 1), [16]);
}

#[test]
fn a_buffer_and_a_texture_cannot_share_a_binding() {
    let it = glsl(
        Vertex,
        "layout(binding = 1) uniform Block { vec2 place; };
         layout(binding = 1) uniform sampler2D picture;
         void main() { gl_Position = texture(picture, place); }",
    );
    assert!(
        it.refusal()
            .unwrap()
            .contains("`Block` and `picture`, at binding 1")
    );
}
