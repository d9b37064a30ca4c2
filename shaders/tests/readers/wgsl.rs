use wavestep_shaders::Stage::{self, Compute, Fragment, Vertex};
use wavestep_shaders::{Channels, Linkage, ResourceKind, Source};

use crate::Lowered;

fn wgsl(stage: Stage, text: &str) -> Lowered {
    let source = Source::wgsl(text, &Default::default()).unwrap();
    Lowered::new(&source, stage, &Linkage::default())
}

#[test]
fn each_function_becomes_its_intrinsic_with_the_channels_that_it_needs() {
    #[rustfmt::skip]
    let cases = [
        ("texture_depth_2d_array", "textureSampleLevel(t, s, p.xy, 1u, 2)", "sample.l.2darray", 1),
        ("texture_depth_cube", "textureSampleCompare(t, c, p.xyz, p.w)", "sample.c.cube", 1),
        ("texture_depth_2d", "textureGatherCompare(t, c, p.xy, p.z, vec2(1))", "gather4.c.lz.o.2d", 1),
        ("texture_cube_array<i32>", "textureGather(3, t, s, p.xyz, 1)", "gather4.lz.cube", 8),
        ("texture_external", "textureLoad(t, vec2(0))", "load.2d", 15),
        ("texture_depth_multisampled_2d", "textureLoad(t, vec2(0), 1)", "load.2dmsaa", 1),
        ("texture_2d_array<f32>", "textureNumLayers(t)", "getresinfo.2darray", 4),
        ("texture_external", "textureSampleBaseClampToEdge(t, s, p.xy)", "sample.lz.2d", 15),
    ];
    for (ty, expression, name, mask) in cases {
        let text = format!(
            "@group(0) @binding(0) var t: {ty};
             @group(0) @binding(1) var s: sampler;
             @group(0) @binding(2) var c: sampler_comparison;
             @fragment fn main(@location(0) p: vec4f) {{ let x = {expression}; }}"
        );
        let it = wgsl(Fragment, &text);
        assert_eq!(
            (it.names("image.").pop(), it.operands("image.", 0).pop()),
            (Some(name), Some(mask))
        );
    }
}

#[test]
fn a_kernel_finds_other_groups_and_images_in_the_table() {
    let it = wgsl(
        Compute,
        "enable wgpu_binding_array;
         struct Count { it: atomic<u32> }
         @group(0) @binding(1) var<storage> plain: array<u32>;
         @group(1) @binding(0) var pictures: binding_array<texture_2d<f32>, 2>;
         @group(1) @binding(5) var canvas: texture_storage_2d<bgra8unorm, write>;
         @group(2) @binding(0) var<storage, read_write> count: Count;
         @compute @workgroup_size(1) fn main() {
             let at = atomicCompareExchangeWeak(&count.it, 1u, arrayLength(&plain)).old_value;
             textureStore(canvas, vec2(0), textureLoad(pictures[at], vec2(0), 0));
         }",
    );
    let slots = Vec::from_iter(it.slots().iter().map(|it| it.1));
    assert_eq!(slots, [None, Some(6), Some(7), Some(4), Some(5)]);
    assert_eq!(it.function.params.len(), 2);
    let kind = it.interface.resources.values().nth(3).unwrap().kind;
    assert!(matches!(kind, ResourceKind::Texture(it) if it.format == Some("bgra8unorm")));
}

#[test]
fn a_draws_stages_fill_their_interfaces() {
    let text = "enable clip_distances;
        struct Corner {
            @builtin(position) place: vec4f,
            @builtin(clip_distances) distances: array<f32, 2>,
            @location(1) @interpolate(flat) id: i32,
        }
        @vertex fn corner(@location(2) kind: u32, @builtin(instance_index) at: u32) -> Corner {
            return Corner(vec4f(1), array(1.0, 2.0), i32(kind + at));
        }
        @fragment fn pixel(@location(1) @interpolate(flat) id: i32, @builtin(sample_index) at: u32)
            -> @location(3) i32 { return id; }";
    let vertex = wgsl(Vertex, text);
    assert_eq!(vertex.exports(), [(12, 15), (13, 1), (14, 3), (33, 1)]);
    assert_eq!(
        vertex.interface.integer_inputs,
        [(2, Channels::Unsigned)].into()
    );
    assert_eq!(vertex.interface.integer_outputs, [(33, 1)].into());
    let fragment = wgsl(Fragment, text).interface;
    assert!(fragment.is_per_sample && fragment.varyings["id"].is_read);
    assert_eq!(fragment.signed_targets, [3].into());
}

#[test]
fn subgroups_can_be_enabled_alone_or_in_a_list() {
    for list in ["subgroups", "subgroups, f16", "f16, subgroups"] {
        let text = format!(
            "enable {list};
             @group(0) @binding(0) var<storage, read_write> data: array<u32>;
             @compute @workgroup_size(96) fn main(@builtin(subgroup_invocation_id) lane: u32) {{
                 let sum = subgroupInclusiveAdd(lane) + quadSwapY(lane) + subgroupBallot(lane > 3).y;
                 if subgroupElect() {{ data[0] = sum; }}
             }}"
        );
        assert_eq!(wgsl(Compute, &text).operands("ds.swizzle", 1), [0x804e]);
    }
}
