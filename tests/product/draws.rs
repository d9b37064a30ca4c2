//! Draws: the rules of the pipeline, on the interpreter and on every generation.

use wavestep::{Chip, Engine, LaunchFile, Options};

use crate::support::Folder;

const CHIPS: [Chip; 6] = [
    Chip::Tahiti,
    Chip::Bonaire,
    Chip::R600,
    Chip::Rv770,
    Chip::Cypress,
    Chip::Cayman,
];
pub const VERTEX: &str = include_str!("../shaders/pass.vert");
pub const INPUTS: &str = "#version 450
layout(location = 0) in vec4 value;
layout(location = 1) noperspective in vec4 linear_value;
layout(location = 2) flat in vec4 flat_value;
layout(location = 0) out vec4 color;
";
/// A triangle over the whole picture, whose `value.xy` runs from 0 to 1 across it.
pub const SCREEN: &str = "attributes = [
  { type = 'f32', width = 2, data = [-1, -1,  3, -1,  -1, 3] },
  { type = 'f32', width = 2, data = [0, 0,  2, 0,  0, 2] },
]\n";

fn scene(fragment: &str, size: [u32; 2], keys: &str) -> Folder {
    let folder = Folder::new();
    let draw = format!("[[draw]]\nvertex = 'v.vert'\nfragment = 'f.frag'\nsize = {size:?}\n{keys}");
    (folder
        .write("v.vert", VERTEX)
        .write("f.frag", [INPUTS, fragment].concat()))
    .write("l.toml", draw);
    folder
}

/// Each pixel starts with these channels, on both engines, and with and without optimization.
#[track_caller]
fn draws<const N: usize>(folder: &Folder, expected: &[[f32; N]]) {
    let file = LaunchFile::read(folder.path("l.toml")).unwrap();
    let emulated = CHIPS.map(|chip| [true, false].map(|optimize| (chip, Some(optimize))));
    for &(chip, optimize) in [(Chip::Tahiti, None)].iter().chain(emulated.as_flattened()) {
        let mut options = Options::default();
        options.engine = optimize.map_or(Engine::Interpreter, |_| Engine::Emulator);
        (options.target, options.backend.optimize) = (Some(chip), optimize == Some(true));
        (
            options.backend.verify,
            options.checks.uninitialized,
            options.checks.unconfirmed,
        ) = (true, true, true);
        let report = wavestep::run(&file, &options).unwrap();
        assert!(report.passed(), "{chip} {optimize:?}\n{report}");
        let pixels = report.launches[0].picture().unwrap().pixels();
        let is_near = |(got, want): (&[f32; 4], &[f32; N])| {
            (0..N).all(|at| (got[at] - want[at]).abs() < 1e-3)
        };
        let matches = pixels.len() == expected.len() && pixels.iter().zip(expected).all(is_near);
        assert!(matches, "{chip} {optimize:?}: {pixels:?}");
    }
    folder.wavestep("diff l.toml").exits(0);
}

#[test]
fn the_examples_agree_with_the_interpreter_on_every_chip() {
    for name in ["knot", "march"] {
        for chip in Chip::REFERENCE {
            (Folder::new().wavestep(&format!(
                "diff {{}}/examples/{name}.toml --target {chip} --verify"
            )))
            .exits(0);
        }
    }
}

#[test]
fn the_example_with_shadows_agrees_with_the_interpreter() {
    let folder = Folder::new();
    folder.wavestep("example shadows").exits(0);
    let text = std::fs::read_to_string(folder.path("shadows.toml")).unwrap();
    let small = text
        .replace("[640, 360]", "[64, 36]")
        .replace("[128, 128, 6]", "[32, 32, 6]");
    folder.write("shadows.toml", small);
    for chip in ["tahiti", "cypress"] {
        let run = folder.wavestep(&format!("diff shadows.toml --target {chip} --verify"));
        run.exits(0).prints("5 passed");
    }
}

#[test]
fn inputs_are_interpolated_with_perspective_without_it_or_not_at_all() {
    let keys = "attributes = [
      { type = 'f32', width = 4, data = [-1, -1, 0, 1,  9, -3, 3, 3,  -1, 3, 0, 1] },
      { type = 'f32', width = 1, data = [1, 9, 1] },
    ]";
    let body =
        "void main() { color = vec4(value.x, linear_value.x, flat_value.x, gl_FragCoord.w); }";
    // The second corner weighs 1/8 and then 3/8 in the picture, and a third as much in space.
    let pixel = |share: f32| {
        [
            1.0 + 8.0 * share / (3.0 - 2.0 * share),
            1.0 + 8.0 * share,
            1.0,
            1.0 - share * 2.0 / 3.0,
        ]
    };
    draws(&scene(body, [2, 1], keys), &[pixel(0.125), pixel(0.375)]);
}

#[test]
fn one_wavefront_holds_quads_of_several_triangles() {
    let corners = (0..8).map(|x| {
        [[x, 0], [x + 1, 0], [x, 3]].map(|[x, y]| [x as f32 / 4.0 - 1.0, y as f32 * 2.0 - 1.0])
    });
    let keys = format!(
        "attributes = [{{ type = 'f32', width = 2, data = {:?} }}, {{ type = 'f32', width = 1, data = {:?} }}]",
        corners.flatten().flatten().collect::<Vec<_>>(),
        (0..24).map(|vertex| vertex / 3 * 10).collect::<Vec<_>>(),
    );
    let folder = scene(
        "void main() { color = vec4(value.x, flat_value.x, gl_FragCoord.xy); }",
        [8, 1],
        &keys,
    );
    draws(
        &folder,
        &[0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0].map(|x| [10.0 * x, 10.0 * x, x + 0.5, 0.5]),
    );
}

#[test]
fn derivatives_see_pixels_that_are_uncovered_or_discarded() {
    let body = "void main() {
        if (gl_FragCoord.x < 1.0) discard;
        color = vec4(dFdx(value.x * value.x), dFdy(value.y), fwidth(value.x - value.y), 1.0);
    }";
    draws(
        &scene(body, [3, 1], SCREEN),
        &[
            [0.0; 4],
            [2.0 / 9.0, 1.0, 4.0 / 3.0, 1.0],
            [6.0 / 9.0, 1.0, 4.0 / 3.0, 1.0],
        ],
    );
}

#[test]
fn a_discard_ends_a_loop_that_has_no_other_end() {
    let body = "void main() {
        float t = 0.0;
        for (; t != gl_FragCoord.x * 2.0 - 3.0; t += 2.0) if (t > 9.0) discard;
        color = vec4(t + 1.0);
    }";
    draws(&scene(body, [3, 1], SCREEN), &[[0.0], [1.0], [3.0]]);
}

#[test]
fn the_depth_test_and_culling_choose_among_indexed_triangles() {
    let keys = "indices = [0, 1, 2,  3, 5, 4]\nattributes = [
      { type = 'f32', width = 3, data = [-1, -1, 0,  3, -1, 1,  -1, 3, 0,  -1, -1, 0.25,  3, -1, 0.25,  -1, 3, 0.25] },
      { type = 'f32', width = 1, data = [1, 1, 1, 2, 2, 2] },
    ]\n";
    let body = "void main() { color = vec4(value.x, gl_FrontFacing, gl_FragCoord.z, 1.0); }";
    let (slope, wall) = ([[1.0, 0.0, 0.125], [1.0, 0.0, 0.375]], [2.0, 1.0, 0.25]);
    for (more, expected) in [
        ("", [wall; 2]),
        ("depth = 'less'", [slope[0], wall]),
        ("depth = 'greater'", [wall, slope[1]]),
        ("cull = 'front'", slope),
    ] {
        draws(&scene(body, [2, 1], &[keys, more].concat()), &expected);
    }
    let body = "void main() { color = value; gl_FragDepth = value.x / 4.0; }";
    draws(
        &scene(body, [2, 1], &[keys, "depth = 'less'"].concat()),
        &[[1.0]; 2],
    );
}

#[test]
fn attributes_are_converted_from_their_formats() {
    for (format, expected) in [
        (
            "type = 'u8', width = 4, normalized = true, count = 12, data = [255, 51, 0, 102]",
            [1.0, 0.2, 0.0, 0.4],
        ),
        (
            "type = 'i16', width = 2, normalized = true, count = 6, data = [-32768, 32767]",
            [-1.0, 1.0, 0.0, 1.0],
        ),
        (
            "type = 'f16', width = 1, count = 3, data = [-2.5]",
            [-2.5, 0.0, 0.0, 1.0],
        ),
    ] {
        let keys = format!(
            "attributes = [{{ type = 'f32', width = 2, data = [-1, -1, 3, -1, -1, 3] }}, {{ {format} }}]"
        );
        draws(
            &scene("void main() { color = value; }", [1, 1], &keys),
            &[expected],
        );
    }
}

#[test]
fn textures_are_filtered_wrapped_and_mip_mapped() {
    // The smaller levels hold 2 and 6, and then 4.
    let texels = "type = 'f32', size = [4, 1], data = [0, 4, 4, 8]";
    for (sampler, call, expected) in [
        ("filter = 'nearest'", "texture(t, value.xy)", [4.0, 8.0]),
        ("filter = 'linear'", "texture(t, value.xy)", [2.0, 6.0]),
        ("wrap = 'repeat'", "texture(t, value.xy + 0.25)", [4.0, 4.0]),
        ("wrap = 'clamp'", "texture(t, value.xy + 0.5)", [6.0, 8.0]),
        ("wrap = 'mirror'", "texture(t, value.xy + 1.0)", [6.0, 2.0]),
        (
            "filter = 'nearest', mip = 'nearest'",
            "texture(t, value.xy)",
            [2.0, 6.0],
        ),
        (
            "filter = 'nearest', mip = 'nearest'",
            "texture(t, value.xy, 1.0)",
            [4.0, 4.0],
        ),
        (
            "filter = 'nearest', mip = 'linear'",
            "textureLod(t, value.xy, 1.25)",
            [2.5, 5.5],
        ),
        (
            "filter = 'nearest', mip = 'linear'",
            "textureLod(t, value.xy, 0.0)",
            [4.0, 8.0],
        ),
        (
            "mip = 'linear'",
            "textureGrad(t, value.xy, vec2(0.0), vec2(1.0, 0.0))",
            [4.0, 4.0],
        ),
        (
            "mip = 'linear'",
            "texelFetch(t, ivec2(gl_FragCoord.xy), 1)",
            [2.0, 6.0],
        ),
        (
            "mip = 'linear'",
            "vec4(textureSize(t, int(gl_FragCoord.x)).x)",
            [4.0, 2.0],
        ),
    ] {
        let body = format!(
            "layout(binding = 3) uniform sampler2D map;
             vec4 look(sampler2D t) {{ return {call}; }}
             void main() {{ color = look(map); }}"
        );
        let keys = format!("{SCREEN}textures = [{{ binding = 3, {texels}, {sampler} }}]");
        draws(&scene(&body, [2, 1], &keys), &expected.map(|red| [red]));
    }
}

#[test]
fn uniforms_push_constants_and_private_arrays_can_be_indexed() {
    let body = "layout(binding = 0) uniform A { vec4 a[3]; };
        layout(binding = 1) uniform B { float b; };
        layout(push_constant) uniform P { float p; int divisor; };
        void main() {
            int x = int(gl_FragCoord.x);
            float own[20];
            for (int i = 0; i < 20; i++) own[i] = float(i * i / divisor);
            color = vec4(a[x + 1].y + a[0].x, b, p, own[x * 9 + 5]);
        }";
    let keys = "args = [{ type = 'f32', data = [1, 0, 0, 0,  0, 10, 0, 0,  0, 20, 0, 0] }, { type = 'f32', data = [5] }]
        push = [{ type = 'f32', value = 7 }, { type = 'i32', value = 3 }]";
    draws(
        &scene(body, [2, 1], &[SCREEN, keys].concat()),
        &[[11.0, 5.0, 7.0, 8.0], [21.0, 5.0, 7.0, 65.0]],
    );
}

#[test]
fn wgsl_has_both_stages_in_one_file_and_a_sampler_of_its_own() {
    let source = "@group(0) @binding(0) var map: texture_2d<f32>;
        @group(0) @binding(1) var how: sampler;
        struct Out { @builtin(position) at: vec4f, @location(0) @interpolate(flat) number: u32 }
        @vertex fn corner(@builtin(vertex_index) index: u32) -> Out {
            var corners = array(vec2f(-1, -1), vec2f(3, -1), vec2f(-1, 3));
            return Out(vec4f(corners[index], 0, 1), index + 7);
        }
        @fragment fn paint(in: Out) -> @location(0) vec4f {
            return textureSample(map, how, in.at.xy / 2) * f32(in.number);
        }";
    let draw = "[[draw]]\nvertex = 's.wgsl'\nfragment = { program = 's.wgsl', entry = 'paint' }\nsize = [2, 1]
        textures = [{ type = 'u8', size = [2, 1], data = [255, 0, 0, 51], sampler = 1 }]";
    draws(
        Folder::new().write("s.wgsl", source).write("l.toml", draw),
        &[[7.0, 0.0, 0.0, 7.0], [0.0, 1.4, 0.0, 7.0]],
    );
}

#[test]
fn compute_shaders_give_the_values_that_their_language_defines() {
    for chip in ["tahiti", "bonaire", "cypress", "cayman"] {
        for (command, sample) in [
            ("run", "examples/scan"),
            ("diff", "tests/shaders/functions"),
            ("run", "tests/shaders/functions"),
        ] {
            (Folder::new().wavestep(&format!(
                "{command} {{}}/{sample}.toml --target {chip} --verify --check all"
            )))
            .exits(0);
        }
    }
    let folder = Folder::new();
    folder
        .wavestep("compile {}/examples/scan.wgsl -o a.o")
        .exits(0);
    folder
        .wavestep("run {}/examples/scan.toml --program a.o")
        .exits(0);
}

/// Has `l.toml` run our assembly for its fragment shader, after `edit`.
pub fn with_edited_assembly(folder: &Folder, edit: impl Fn(&str) -> String) {
    let listing = folder.wavestep("compile f.frag -S").exits(0).stdout;
    let text = std::fs::read_to_string(folder.path("l.toml")).unwrap();
    folder.write(
        "f.s",
        listing
            .lines()
            .map(|line| edit(line) + "\n")
            .collect::<String>(),
    );
    folder.write(
        "l.toml",
        text.replace("'f.frag'", "{ program = 'f.frag', object = 'f.s' }"),
    );
}

#[test]
fn dropping_the_write_to_m0_or_the_last_export_is_caught() {
    for (dropped, kind) in [
        ("nothing", None),
        ("s_mov_b32 m0", Some("stale-m0")),
        ("exp mrt0", Some("missing-export")),
    ] {
        let folder = scene("void main() { color = value; }", [4, 4], SCREEN);
        with_edited_assembly(&folder, |line| {
            if line.contains(dropped) { "" } else { line }.into()
        });
        let run = folder.wavestep("diff l.toml").exits(kind.is_some().into());
        run.says(&kind.map_or(String::new(), |kind| format!("error[{kind}]")));
    }
}

#[test]
fn diff_names_the_first_wrong_pixel_and_draws_the_differences() {
    let folder = scene(
        "void main() { color = vec4(min(gl_FragCoord.y, 2.0)); }",
        [4, 4],
        SCREEN,
    );
    with_edited_assembly(&folder, |line| line.replace("2.0", "1.0"));
    let run = folder.wavestep("diff l.toml --out o").exits(1);
    run.says(
        "pixel (0, 1), of triangle 0, is [1.0, 1.0, 1.0, 1.0], but the interpreter gives [1.5,",
    )
    .says("12 outputs differ, in 16 pixels");
    for name in [
        "color0.png",
        "color0.npy",
        "expected.png",
        "differences.png",
    ] {
        assert!(folder.path("o/0").join(name).is_file(), "{name}");
    }
}

#[test]
fn bare_words_take_their_registers_from_the_launch_file() {
    let si = "s_mov_b32 m0, s4\nv_interp_p1_f32 v2, v0, attr0.x\nv_interp_p2_f32 v2, v1, attr0.x
        s_buffer_load_dword s5, s[0:3], 0\ns_waitcnt lgkmcnt(0)\nv_mov_b32 v3, s5
        v_cvt_pkrtz_f16_f32 v2, v2, v3\nexp mrt0 v2, v2, off, off done compr vm\ns_endpgm";
    let folder = scene(
        "",
        [2, 1],
        &[SCREEN, "args = [{ type = 'f32', data = [3] }]"].concat(),
    );
    let text = std::fs::read_to_string(folder.path("l.toml")).unwrap();
    folder.write("f.s", si).write(
        "l.toml",
        text.replace(
            "'f.frag'",
            "{ program = 'f.s', registers = { s0 = 'buffer0' } }",
        ),
    );
    let report = crate::run(&folder, Engine::Emulator);
    assert!(report.passed(), "{report}");
    assert_eq!(
        report.launches[0].picture().unwrap().pixels(),
        [[0.25, 3.0, 0.0, 1.0], [0.75, 3.0, 0.0, 1.0]]
    );
}

#[test]
fn what_is_missing_or_unsupported_is_named_at_its_place() {
    for (body, status, message) in [
        ("void main() { color = nothing; }", 2, "f.frag:6:"),
        (
            "layout(binding = 2) uniform U { vec4 u; }; void main() { color = u; }",
            2,
            "16 bytes at binding 2",
        ),
        (
            "layout(push_constant) uniform U { vec4 u; }; void main() { color = u; }",
            2,
            "16 bytes of push constants",
        ),
        (
            "layout(location = 5) in vec4 more; void main() { color = more; }",
            2,
            "reads location 5",
        ),
        (
            "layout(binding = 0) uniform samplerCube t; void main() { color = texture(t, value.xyz); }",
            2,
            "1 × 1 × 1 is no cube texture",
        ),
    ] {
        let keys = [
            SCREEN,
            "textures = [{ type = 'u8', size = [1, 1], data = [0] }]",
        ]
        .concat();
        scene(body, [1, 1], &keys)
            .wavestep("run l.toml")
            .exits(status)
            .says(message);
    }
}
