//! What launches and draws bind, and how they feed one another.

use wavestep::Chip;

use crate::draws::with_edited_assembly;
use crate::scenes::{folder, pass, passes_on};

#[test]
fn entries_are_bound_by_set_by_name_and_by_element() {
    pass(&[
        [
            "layout(set = 1, binding = 0) uniform A { float a; };
             layout(set = 2, binding = 40) uniform B { float b; };
             layout(set = 2, binding = 41) uniform sampler2D c;
             layout(binding = 0) uniform D { float d; };
             void main() { color = vec4(a, b, texture(c, value.xy).x, d); }",
            "FULL
             args = [
               { uniform = 'D', type = 'f32', data = [4] },
               { set = 1, binding = 0, type = 'f32', data = [1] },
               { group = 2, binding = 40, type = 'f32', data = [2] },
             ]
             textures = [{ type = 'f32', size = [1, 1], data = [3] }]
             expect = { color = [1, 2, 3, 4] }",
        ],
        [
            "layout(binding = 1) uniform sampler2D maps[3];
             layout(push_constant) uniform P { int first; };
             void main() { color = vec4(texture(maps[first], value.xy).x, texture(maps[first + 1], value.xy).x, 0, 0); }",
            "FULL
             push = { type = 'i32', value = 1 }
             textures = [
               { uniform = 'maps', type = 'f32', size = [1, 1], data = [5] },
               { uniform = 'maps', element = 2, type = 'f32', size = [1, 1], data = [7] },
             ]
             expect = { color = [5, 7] }",
        ],
        [
            "layout(binding = 0) uniform texture2D map;
             layout(binding = 1) uniform sampler sharp;
             layout(set = 1, binding = 1) uniform sampler soft;
             void main() {
               color = vec4(texture(sampler2D(map, sharp), vec2(0.375)).x, texture(sampler2D(map, soft), vec2(0.375)).x, 0, 0);
             }",
            "FULL
             textures = [{ type = 'f32', size = [2, 1], data = [4, 8] }]
             samplers = [{ filter = 'nearest' }, { uniform = 'soft' }]
             expect = { color = [4, 5] }",
        ],
        [
            "\n== c.comp
             layout(binding = 0) buffer A { uint a; };
             layout(binding = 1) buffer B { uint b; };
             layout(set = 1, binding = 0) buffer C { uint c[]; };
             void main() { c[1] = a * 10 + b + c.length() * 100; }",
            "program = 'c.comp'
             [[launch]]
             global = [1]
             args = [
               { binding = 0, type = 'u32', data = [1] },
               { type = 'u32', data = [2] },
               { set = 1, type = 'u32', expect = [0, 312, 0] },
             ]",
        ],
    ]);
}

#[test]
fn fragment_and_compute_shaders_store() {
    pass(&[
        [
            "layout(binding = 0) buffer B { uint count; float seen[]; };
             layout(binding = 1, r32i) uniform iimage2D total;
             layout(binding = 2, rgba8) uniform writeonly imageBuffer row;
             void main() {
               int x = int(gl_FragCoord.x);
               atomicAdd(count, 5);
               seen[x] = 2.0;
               imageAtomicAdd(total, ivec2(1, 0), -3 - x);
               imageStore(row, x, vec4(x, 0.2, 0, 1));
             }",
            "FULL
             args = [{ type = 'u32', expect = [10, 0x40000000, 0x40000000] }]
             textures = [
               { format = 'r32sint', size = [2, 1], data = [1], expect = [1, -6] },
               { format = 'rgba8unorm', size = [2], expect = [0, 51, 0, 255, 255, 51, 0, 255] },
             ]",
        ],
        [
            "layout(binding = 0) uniform sampler3D t; void main() { color = texture(t, vec3(value.x, 0.5, 0.5)); }
== c.comp
             layout(binding = 0, rg16f) uniform writeonly image3D volume;
             void main() { imageStore(volume, ivec3(gl_GlobalInvocationID), vec4(gl_GlobalInvocationID.xz, 0, 0)); }",
            "program = 'c.comp'
             [[launch]]
             global = [2, 1, 2]
             textures = [{ name = 'v', format = 'rg16float', size = [2, 1, 2], expect = [0, 0, 1, 0, 0, 1, 1, 1] }]
             FULL
             textures = [{ buffer = 'v' }]
             expect = { data = [0, 0.5, 1, 0.5] }",
        ],
    ]);
}

#[test]
fn a_wrong_texel_is_named_by_its_index_in_the_launch_file() {
    let folder = folder([
        "layout(binding = 0, r32ui) uniform uimage2D image;
         void main() { imageStore(image, ivec2(gl_FragCoord.x, 1), uvec4(0x1234)); }",
        "FULL
         textures = [{ format = 'r32uint', size = [3, 2] }]",
    ]);
    with_edited_assembly(&folder, |line| line.replace("0x1234", "0x1235"));
    let run = folder.wavestep("diff l.toml").exits(1);
    run.says("texture 0[3] is 4661")
        .says("2 of 6 elements differ, the last at 4")
        .says("texel (0, 1, 0)");
}

#[test]
fn a_vertex_shader_stores_where_the_chip_lets_it() {
    let folder = folder([
        "void main() { color = vec4(1); }
== v.vert
         layout(location = 0) in vec4 position;
         layout(binding = 0) buffer B { float x[]; };
         void main() { gl_Position = position; x[gl_VertexIndex] = position.x; }",
        "FULL
         args = [{ type = 'f32', expect = [-1, 3, -1] }]",
    ]);
    passes_on(&folder, &[Chip::Tahiti]);
    let run = folder.wavestep("run l.toml --target cypress");
    run.exits(3).says("in a vertex shader");
}

#[test]
fn targets_and_buffers_feed_later_draws() {
    pass(&[
        [
            "void main() { color = value; }
== c.comp
             layout(binding = 0) buffer V { vec2 corners[3]; };
             layout(binding = 1) buffer I { uint indices[3]; };
             void main() { corners = vec2[](vec2(-1), vec2(0, -1), vec2(-1, 9)); indices = uint[](2, 1, 0); }",
            "program = 'c.comp'
             [[launch]]
             global = [1]
             args = [{ name = 'v', type = 'f32', count = 6 }, { name = 'i', type = 'u32', count = 3 }]
             PAIR
             attributes = [{ buffer = 'v', width = 2 }, { type = 'f32', width = 1, data = [7, 7, 7] }]
             indices = { buffer = 'i' }
             expect = { data = [7, 0] }",
        ],
        [
            "layout(binding = 0) uniform sampler2D t;
             void main() { color = texture(t, value.xy) + value.x; gl_FragDepth = value.x / 2; }",
            "FULL
             textures = [{ type = 'f32', size = [1, 1], data = [1] }]
             targets = [{ name = 'color' }]
             depth = { name = 'depth' }
             FULL
             textures = [{ buffer = 'color' }]
             expect = { data = [1.5, 2.5] }
             FULL
             textures = [{ buffer = 'depth' }]
             expect = { data = [0.375, 1.125] }
             FULL
             textures = [{ buffer = 'depth' }]
             scissor = [1, 0, 1, 1]
             targets = [{ buffer = 'color' }]
             expect = { data = [1.25, 1.125] }",
        ],
        [
            "layout(binding = 0) uniform samplerCube t;
             void main() { color = texture(t, vec3(0, 1, 0)) + vec4(1, texture(t, vec3(1, 0, 0)).x, 0, 0); }",
            "DRAW
             size = [1, 1]
             attributes = [{ type = 'f32', width = 2, data = [-1, -1, 3, -1, -1, 3] }, { type = 'f32', width = 1, count = 3 }]
             textures = [{ type = 'f32', size = [1, 6], count = 6 }]
             targets = [{ name = 'cube', layers = 6, layer = 2, clear = [9, 0, 0, 0] }]
             FULL
             textures = [{ buffer = 'cube' }]
             expect = { color = [2, 9] }",
        ],
        [
            "layout(binding = 0) uniform sampler2DMS t;
             void main() { color = vec4(texelFetch(t, ivec2(0), 1).x + 1, texelFetch(t, ivec2(0), 2).x, 0, 0); }",
            "FULL
             textures = [{ type = 'f32', size = [1, 1], samples = 4, count = 4 }]
             samples = 4
             sample_mask = 2
             targets = [{ name = 'each', resolve = false }]
             FULL
             textures = [{ buffer = 'each' }]
             expect = { color = [2, 0] }",
        ],
    ]);
}
