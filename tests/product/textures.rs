//! The keys of textures and samplers.

use crate::scenes::{are_invalid, pass};

#[test]
fn textures_have_every_dimension() {
    let cases = [
        [
            "sampler1D",
            "texture(t, 0.75).x",
            "size = [2], data = [1, 2]",
            "2",
        ],
        [
            "sampler1DArray",
            "texture(t, vec2(0.25, 1)).x",
            "size = [2, 2], data = [1, 2, 3, 4]",
            "3",
        ],
        [
            "sampler2DArray",
            "texture(t, vec3(0.5, 0.5, 7)).x",
            "size = [1, 1, 3], data = [1, 2, 3]",
            "3",
        ],
        [
            "sampler3D",
            "texture(t, vec3(0.5)).x",
            "size = [1, 1, 2], data = [1, 2]",
            "1.5",
        ],
        [
            "samplerCube",
            "texture(t, vec3(0, -1, 0)).x",
            "size = [1, 6], data = [1, 2, 3, 4, 5, 6]",
            "4",
        ],
        [
            "samplerCubeArray",
            "texture(t, vec4(0, 0, 1, 1)).x",
            "size = [1, 1, 12], data = [0, 0, 0, 0, 0, 0, 1, 2, 3, 4, 5, 6]",
            "5",
        ],
        [
            "samplerBuffer",
            "texelFetch(t, 2).x + textureSize(t)",
            "dimension = 'buffer', data = [10, 20, 30]",
            "33",
        ],
        [
            "samplerBuffer",
            "texelFetch(t, 1).z",
            "dimension = 'buffer', format = 'rgb32float', data = [1, 2, 3, 4, 5, 6]",
            "6",
        ],
        [
            "sampler2DMS",
            "texelFetch(t, ivec2(0), 2).x",
            "size = [1, 1], samples = 4, data = [1, 2, 3, 4]",
            "3",
        ],
    ];
    samples("type = 'f32'", &cases);
}

#[test]
fn a_texture_has_a_format_levels_and_a_swizzle() {
    let cases = [
        [
            "sampler2D",
            "texture(t, vec2(0.5)).x",
            "format = 'bgra8unorm', data = [0, 0, 51, 0]",
            "0.2",
        ],
        [
            "sampler2D",
            "texture(t, vec2(0.5)).x",
            "format = 'rgba8unorm-srgb', data = [188]",
            "0.503",
        ],
        [
            "sampler2D",
            "texture(t, vec2(0.5)).y",
            "format = 'rgb10a2unorm', data = [0xffc00]",
            "1",
        ],
        [
            "sampler2D",
            "texture(t, vec2(0.5)).x",
            "format = 'rgb9e5ufloat', data = [0xc0000003]",
            "3",
        ],
        [
            "sampler2D",
            "texture(t, vec2(0.5)).x",
            "format = 'bc4-r-unorm', data = [102, 0, 0, 0, 0, 0, 0, 0]",
            "0.4",
        ],
        [
            "sampler2D",
            "texture(t, vec2(0.5)).x",
            "type = 'i8', data = [-127]",
            "-1",
        ],
        [
            "isampler2D",
            "texelFetch(t, ivec2(0), 0).x",
            "type = 'i8', data = [-127]",
            "-127",
        ],
        [
            "sampler2D",
            "texture(t, vec2(0.5)).w",
            "type = 'f32', data = [2, 3, 4]",
            "1",
        ],
        [
            "sampler2D",
            "dot(texture(t, vec2(0.5)), vec4(1, 10, 100, 1000))",
            "type = 'f32', data = [2, 3], swizzle = 'g1r0'",
            "213",
        ],
    ];
    samples("size = [1, 1]", &cases);
    let cases = [
        [
            "sampler2D",
            "textureQueryLevels(t)",
            "data = [1, 2, 3, 4]",
            "1",
        ],
        [
            "sampler2D",
            "textureQueryLevels(t)",
            "data = [1, 2, 3, 4], mip = 'linear'",
            "3",
        ],
        [
            "sampler2D",
            "texelFetch(t, ivec2(1, 0), 1).x",
            "data = [1, 2, 3, 4], levels = 2",
            "3.5",
        ],
        [
            "sampler2D",
            "texelFetch(t, ivec2(0), 2).x",
            "data = [1, 2, 3, 4, 10, 20], levels = 3",
            "15",
        ],
    ];
    samples("size = [4, 1], format = 'r32float'", &cases);
}

#[test]
fn each_key_of_a_sampler_takes_effect() {
    // The smaller level holds 6.
    let cases = [
        [
            "sampler2D",
            "texture(t, vec2(0.375, 0.5)).x",
            "filter = ['nearest', 'linear']",
            "4",
        ],
        [
            "sampler2D",
            "textureLod(t, vec2(0.375, 0.5), 1.0).x",
            "filter = ['nearest', 'linear']",
            "5",
        ],
        [
            "sampler2D",
            "texture(t, vec2(1.25, 1.5)).x",
            "wrap = ['repeat', 'clamp']",
            "4",
        ],
        [
            "sampler2D",
            "texture(t, vec2(1.0, 0.5)).x",
            "wrap = 'border'",
            "4",
        ],
        [
            "sampler2D",
            "texture(t, vec2(2.0, 0.5)).x",
            "wrap = 'border', border = 'opaque-white'",
            "1",
        ],
        [
            "sampler2D",
            "texture(t, vec2(2.0, 0.5)).x",
            "wrap = 'half-border', border = [2, 0, 0, 0]",
            "5",
        ],
        [
            "sampler2D",
            "texture(t, vec2(-3.25, 0.5)).x",
            "wrap = 'mirror-clamp'",
            "8",
        ],
        [
            "sampler2D",
            "texture(t, vec2(-1.0, 0.5)).x",
            "wrap = 'mirror-border'",
            "4",
        ],
        [
            "sampler2D",
            "texture(t, vec2(-3.0, 0.5)).x",
            "wrap = 'mirror-half-border'",
            "4",
        ],
        [
            "sampler2D",
            "textureLod(t, vec2(0.25, 0.5), 0.0).x",
            "mip = 'linear', min_lod = 0.5",
            "5",
        ],
        [
            "sampler2D",
            "textureLod(t, vec2(0.25, 0.5), 1.0).x",
            "mip = 'linear', max_lod = 0.25",
            "4.5",
        ],
        [
            "sampler2D",
            "textureGrad(t, vec2(0.25, 0.5), vec2(0.5, 0), vec2(0)).x",
            "mip = 'linear', bias = 0.5",
            "5",
        ],
        [
            "sampler2DShadow",
            "texture(t, vec3(0.375, 0.5, 5.0))",
            "compare = 'greater'",
            "0.75",
        ],
        [
            "sampler2DShadow",
            "texture(t, vec3(0.375, 0.5, 5.0))",
            "mip = 'nearest'",
            "0.25",
        ],
    ];
    samples("type = 'f32', size = [2, 1], data = [4, 8]", &cases);
}

/// Each case is the type of `t`, an expression, the keys of `t` beside the `shared` ones, and the value.
#[track_caller]
fn samples(shared: &str, cases: &[[&str; 4]]) {
    for [ty, expression, keys, value] in cases {
        pass(&[[
            &format!(
                "layout(binding = 0) uniform {ty} t; void main() {{ color = vec4({expression}); }}"
            ),
            &format!("FULL\ntextures = [{{ {shared}, {keys} }}]\nexpect = {{ color = [{value}] }}"),
        ]]);
    }
}

#[test]
fn bad_entries_are_named() {
    let shader =
        "layout(binding = 0) uniform sampler2D t; void main() { color = texture(t, value.xy); }";
    let cases = [
        ["binding = 1", "`t` needs a texture at binding 0"],
        ["set = -1", "65535"],
        ["set = 0, group = 0", "`group`"],
        ["binding = 0, uniform = 't'", "`uniform`"],
        [
            "uniform = 'u'",
            "no shader here has a block or a texture `u`",
        ],
        ["element = 0.5", "integer"],
        [
            "sampler = 's'",
            "no shader here has a block or a texture `s`",
        ],
        ["dimension = '4d'", "`cube-array`"],
        ["dimension = '3d'", "the shader's texture is 2d, not 3d"],
        ["dimension = 'cube'", "2 × 2 × 1 is no cube texture"],
        [
            "dimension = 'buffer'",
            "the shader's texture is 2d, not buffer",
        ],
        ["format = 'rgba8'", "no texture format has this name"],
        ["format = 'r32uint'", "the shader reads this as floats"],
        ["format = 'rg32float'", "its first level takes 32 bytes"],
        ["levels = 3", "at most 2 levels"],
        ["samples = 2", "1 or 4 samples"],
        ["swizzle = 'rgb'", "expected four of"],
        ["writable = 1", "true"],
        ["filter = 'cubic'", "`nearest`"],
        ["filter = ['linear', 'linear', 'linear']", "1 to 2 values"],
        ["mip = true", "`nearest`"],
        ["wrap = 'edge'", "`mirror-clamp`"],
        ["border = [1, 2]", "4 finite numbers"],
        ["compare = '<'", "`less-equal`"],
        ["min_lod = 2, max_lod = 1", "`min_lod` is above `max_lod`"],
        ["bias = nan", "finite number"],
        ["anisotropy = 17", "1 to 16"],
    ];
    for [keys, message] in cases {
        let draw =
            format!("FULL\ntextures = [{{ type = 'f32', size = [2, 2], count = 4, {keys} }}]");
        are_invalid(shader, &[[&draw, message]]);
    }
    are_invalid(
        shader,
        &[
            [
                "FULL\ntextures = [{ format = 'r8unorm', size = [8192, 8192] }]",
                "past the limit",
            ],
            [
                "FULL\ntextures = [{ format = 'r8unorm', size = [] }]",
                "expected a width",
            ],
            [
                "FULL\ntextures = [{ type = 'u8', size = [2, 2], count = 5 }]",
                "5 elements are no texture",
            ],
            [
                "FULL\nsamplers = [{ binding = 1 }, { binding = 1 }]",
                "binding 1 is not free",
            ],
            ["FULL\nsamplers = [{ size = [1] }]", "`size`"],
        ],
    );
}
