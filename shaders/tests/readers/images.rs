use wavestep_ir::image::Dim;
use wavestep_shaders::{Channels, ResourceKind, Stage, TextureType};

use crate::{Lowered, glsl};

/// A fragment shader that evaluates `expression`, where `t` has the type `declared`.
fn using(declared: &str, expression: &str) -> Lowered {
    let text = format!(
        "#extension GL_ARB_sparse_texture2 : require
         #extension GL_ARB_sparse_texture_clamp : require
         layout(binding = 0) {declared} t;
         layout(location = 0) in vec4 p;
         layout(location = 1) flat in ivec4 i;
         void main() {{ vec4 texel; {expression}; }}"
    );
    glsl(Stage::Fragment, &text)
}

#[test]
fn each_function_becomes_its_intrinsic_with_the_channels_that_it_needs() {
    #[rustfmt::skip]
    let cases = [
        ("sampler1D", "texture(t, p.x, 1.0)", "sample.b.1d", 15),
        ("sampler1DArrayShadow", "texture(t, p.xyz)", "sample.c.1darray", 1),
        ("sampler2DShadow", "textureProjLod(t, p, 1.0)", "sample.c.l.2d", 1),
        ("sampler2DRect", "texture(t, p.xy)", "sample.lz.2d", 15),
        ("isampler3D", "textureGradOffset(t, p.xyz, p.yzw, p.zwx, ivec3(1))", "sample.d.o.3d", 15),
        ("samplerCube", "textureGrad(t, p.xyz, p.yzw, p.zwx)", "sample.d.cube", 15),
        ("samplerCubeArrayShadow", "texture(t, p, 0.5)", "sample.c.cube", 1),
        ("sampler2D", "textureClampARB(t, p.xy, 2.0)", "sample.cl.2d", 15),
        ("sampler2D", "sparseTexelsResidentARB(sparseTextureARB(t, p.xy, texel))", "sample.2d", 15),
        ("sampler2DArray", "textureGatherOffset(t, p.xyz, i.xy, 2)", "gather4.lz.o.2darray", 4),
        ("samplerCubeShadow", "textureGather(t, p.xyz, p.w)", "gather4.c.lz.cube", 1),
        ("sampler2D", "texelFetchOffset(t, i.xy, i.z, ivec2(1))", "load.mip.2d", 15),
        ("sampler2DMSArray", "texelFetch(t, i.xyz, i.w)", "load.2darraymsaa", 15),
        ("sampler3D", "textureSize(t, 1)", "getresinfo.3d", 7),
        ("sampler2DMS", "textureSamples(t)", "getresinfo.2dmsaa", 8),
        ("sampler2DArray", "textureQueryLod(t, p.xy)", "getlod.2darray", 3),
    ];
    for (ty, expression, name, mask) in cases {
        let it = using(&format!("uniform {ty}"), expression);
        assert_eq!(
            (it.names("image."), it.operands("image.", 0)),
            (vec![name], vec![mask])
        );
    }
}

#[test]
fn a_gather_of_integers_needs_the_size_of_a_texel() {
    let it = using(
        "uniform usampler2DArray",
        "textureGatherOffset(t, p.xyz, i.xy, 2)",
    );
    assert_eq!(
        it.names("image."),
        ["getresinfo.2darray", "gather4.lz.o.2darray"]
    );
    let it = using("uniform isampler2DRect", "textureGather(t, p.xy)");
    assert_eq!(it.names("image."), ["gather4.lz.2d"]);
}

#[test]
fn offsets_take_six_bits_of_a_byte_each() {
    let offsets = "ivec2[](ivec2(-1, 2), ivec2(3, -8), ivec2(7, 0), ivec2(0, 1))";
    let it = using(
        "uniform sampler2D",
        &format!("textureGatherOffsets(t, p.xy, {offsets})"),
    );
    assert_eq!(it.operands("image.", 1), [0x023f, 0x3803, 0x0007, 0x0100]);
}

#[test]
fn only_a_rectangles_coordinates_count_texels() {
    for (ty, counts_texels) in [("uniform sampler2D", 0), ("uniform sampler2DRect", 1)] {
        assert_eq!(
            using(ty, "texture(t, p.xy)").operands("image.", 5),
            [counts_texels]
        );
    }
}

#[test]
fn a_storage_image_has_its_format_and_is_written() {
    let it = using(
        "layout(rgb10_a2ui) uniform uimageCubeArray",
        "imageStore(t, i.xyz, uvec4(imageSize(t), 1))",
    );
    let resource = it.interface.resources.values().next().unwrap();
    let ty = TextureType {
        dim: Some(Dim::Cube),
        is_array: true,
        channels: Channels::Unsigned,
        is_depth: false,
        is_storage: true,
        is_attachment: false,
        format: Some("rgb10a2uint"),
    };
    assert_eq!(
        (resource.kind, resource.is_written),
        (ResourceKind::Texture(ty), true)
    );
    assert_eq!(
        it.names("image."),
        ["getresinfo.cube", "getresinfo.cube", "store.cube"]
    );
}

#[test]
fn an_exchange_has_its_new_value_first() {
    let it = using(
        "layout(r32i) uniform iimage2DMS",
        "imageAtomicCompSwap(t, i.xy, i.z, 5, 7)",
    );
    assert_eq!(
        [0, 1].map(|at| it.operands("image.atomic.cmpswap.2dmsaa", at)),
        [[7], [5]]
    );
}

#[test]
fn a_buffer_of_texels_is_a_buffer() {
    let it = using(
        "layout(r32i) uniform iimageBuffer",
        "imageStore(t, imageSize(t), imageLoad(t, 0)); imageAtomicMin(t, 1, 2)",
    );
    assert_eq!(
        it.names("struct.buffer."),
        ["load.format", "store.format", "atomic.smin"]
    );
}

#[test]
fn a_subpass_input_is_no_storage_image() {
    let it = using(
        "layout(input_attachment_index = 0) uniform subpassInput",
        "subpassLoad(t)",
    );
    let kind = it.interface.resources.values().next().unwrap().kind;
    assert!(matches!(kind, ResourceKind::Texture(it) if it.is_attachment && !it.is_storage));
    assert_eq!(it.names("image."), ["load.2d"]);
}

#[test]
fn a_comparison_marks_the_texture_and_its_separate_sampler() {
    let it = using(
        "uniform sampler s; layout(binding = 1) uniform texture2D",
        "texture(sampler2DShadow(t, s), p.xyz)",
    );
    let kinds = Vec::from_iter(it.interface.resources.values().map(|it| it.kind));
    assert!(
        matches!(kinds[..], [ResourceKind::Sampler(true), ResourceKind::Texture(it)] if it.is_depth)
    );
}
