//! GLSL in compute shaders and draws, in Vulkan's dialect and in OpenGL's.

use crate::support::Folder;

fn compute(before: &str, body: &str, buffer: &str) -> Folder {
    let source = format!(
        "#version 450\nlayout(local_size_x = 1) in;\nlayout(std430, binding = 0) buffer Out {{ int a[]; }};\n{before}\nvoid main() {{\n{body}\n}}\n"
    );
    let folder = Folder::new();
    folder.write("p.comp", source).write(
        "l.toml",
        format!("program = 'p.comp'\n{}", crate::launch(buffer)),
    );
    folder
}

#[test]
fn control_flow_is_that_of_c() {
    let body = "int n = 0;
        if (a[0] == 0 && ++n > 0) n += 10;
        if (a[0] == 1 || ++n > 0) n += 100;
        int turns = 0;
        do { if (++turns < 50) continue; } while (turns < 3);
        int at = 2; a[at++] += 5;
        a[0] = n; a[1] = turns; a[3] = at;";
    crate::shader_passes(&compute(
        "",
        body,
        "{ type = 'i32', data = [1, 1, 1, 1], expect = [100, 3, 6, 3] }",
    ));
}

#[test]
fn blocks_lie_as_their_layout_says() {
    let before = "struct S { float x; };
        layout(std140, binding = 1) uniform U { S s; float after; mat2 m; layout(row_major) mat2x3 r; };";
    let body = "a[0] = int(after); a[1] = int(m[1][0]); a[2] = int(r[1][0]); a[3] = int(r[0][2]);";
    let numbers: Vec<_> = (0..28).collect();
    let buffers = format!(
        "{{ type = 'i32', expect = [4, 12, 17, 24] }}, {{ type = 'f32', data = {numbers:?} }}"
    );
    crate::shader_passes(&compute(before, body, &buffers));
}

#[test]
fn atomics_and_lengths_work() {
    let body = "a[1] = atomicMax(a[0], -3); a[2] = atomicCompSwap(a[0], -3, a.length());";
    crate::shader_passes(&compute(
        "",
        body,
        "{ type = 'i32', data = [-8, 0, 0], expect = [3, -8, -3] }",
    ));
}

#[test]
fn a_variable_that_is_never_written_is_undefined() {
    let body = "ivec2 v; v.x = 4; a[0] = v.x; a[1] = v.y;";
    crate::shader_passes(&compute("", body, "{ type = 'i32', expect = [4, 0] }"));
    crate::misses_an_undefined_value(&compute("", body, "{ type = 'i32', expect = [4, 1] }"));
}

#[test]
fn what_glslang_mistranslates_is_refused() {
    let before = "void f(inout int at, out int x) { x = 4; at = 0; }";
    for body in [
        "int i = 9; do int i = 0; while (i < a[0]);",
        "vec4 v; int i = a[0]; f(i, v[i]);",
    ] {
        let folder = compute(before, body, "{ type = 'i32', data = [1] }");
        folder
            .wavestep("run l.toml")
            .exits(3)
            .says("glslang mistranslates");
    }
    let body = "vec4 v; int i = a[0]; f(i, v[1]); a[i] = int(v.y);";
    crate::shader_passes(&compute(
        before,
        body,
        "{ type = 'i32', data = [1], expect = [4] }",
    ));
}

#[test]
fn diagnostics_point_into_the_included_file() {
    let folder = compute(
        "#include \"lib.glsl\"",
        "a[0] = twice(a[0]);\na[9] = 0;",
        "{ type = 'i32', data = [4] }",
    );
    folder.write(
        "lib.glsl",
        "// Helpers.\nint twice(int x) {\n    return x + nothing;\n}\n",
    );
    folder
        .wavestep("run l.toml")
        .exits(2)
        .says("lib.glsl:3:5")
        .says("nothing");
    folder.write(
        "lib.glsl",
        "// Helpers.\nint twice(int x) {\n    return x + a[5];\n}\n",
    );
    folder
        .wavestep("run l.toml --engine interpreter")
        .says("lib.glsl:3:5");
    folder.write(
        "lib.glsl",
        "// Helpers.\nint twice(int x) {\n    return x + x;\n}\n",
    );
    folder.wavestep("run l.toml").exits(1).says("p.comp:7:1");
    folder
        .wavestep("run l.toml --trace lib.glsl")
        .exits(2)
        .says("is an input");
}

#[test]
fn included_macros_cannot_multiply_a_source_without_end() {
    let doublings: String = (1..40)
        .map(|it| format!("#define A{it} A{0} + A{0}\n", it - 1))
        .collect();
    let folder = compute("#include \"lib.glsl\"", "a[0] = A39;", "");
    folder.write("lib.glsl", format!("#define A0 1\n{doublings}"));
    folder
        .wavestep("run l.toml")
        .exits(2)
        .says("passes the limit");
}

fn draw(vertex: &str, fragment: &str, keys: &str) -> Folder {
    let launch = format!(
        "[[draw]]\nvertex = 'p.vs'\nfragment = 'p.glsl'\nsize = [2, 2]
         attributes = [{{ input = 'corner', type = 'f32', width = 2, data = [-1, -1, 3, -1, -1, 3] }}]\n{keys}"
    );
    let folder = Folder::new();
    folder
        .write("p.vs", vertex)
        .write("p.glsl", fragment)
        .write("l.toml", launch);
    folder
}

const CORNERS: &str =
    "attribute vec2 corner; void main() { gl_Position = vec4(corner, 0.0, 1.0); }";

#[test]
fn lines_keep_their_numbers_in_each_dialect() {
    for version in ["", "#version 120", "#version 100", "#version 330"] {
        let fragment = format!(
            "{version}\nuniform lowp float a;\n#include \"lib.glsl\"\n\nlowp float c = oops;"
        );
        let folder = draw(
            CORNERS,
            &fragment.replace(
                "lowp ",
                if version.ends_with("100") {
                    "lowp "
                } else {
                    ""
                },
            ),
            "",
        );
        folder
            .write("lib.glsl", "\n\n\nint b;")
            .wavestep("run l.toml")
            .exits(2)
            .says("p.glsl:5:1");
        folder
            .write("lib.glsl", "\n\n\nint b = oops;")
            .wavestep("run l.toml")
            .exits(2)
            .says("lib.glsl:4:1");
    }
}

#[test]
fn the_stages_of_es_meet_by_name() {
    let vertex =
        "attribute vec2 corner; uniform mat2 turn; varying float unread, u; varying vec2 v;
        void main() { gl_Position = vec4(corner, 0.0, 1.0); unread = 9.0; u = 0.25; v = turn[1]; }";
    let fragment = "precision mediump float; varying vec2 v; varying float u;
        struct Light { bool on; float power; }; uniform Light lights[2];
        void main() { gl_FragColor = vec4(u, v, lights[1].on ? lights[1].power : 0.0); }";
    let uniforms = "uniforms = { turn = [[1, 2], [3, 4]], lights = [{ on = false }, { on = true, power = 0.5 }] }";
    crate::shader_passes(&draw(
        vertex,
        fragment,
        &format!("{uniforms}\nexpect = {{ color = [0.25, 3, 4, 0.5] }}"),
    ));
    for (uniforms, message) in [
        ("{ trun = 1 }", "has a uniform `trun`"),
        ("{ turn = [1, 2] }", "takes 4 numbers, not 2"),
    ] {
        let folder = draw(vertex, fragment, &format!("uniforms = {uniforms}"));
        folder.wavestep("run l.toml").exits(2).says(message);
    }
    draw(CORNERS, fragment, "")
        .wavestep("run l.toml")
        .exits(2)
        .says("which the vertex shader does not declare");
}

#[test]
fn blocks_and_textures_with_no_binding_stay_apart() {
    let vertex = "#version 330\nin vec2 corner; uniform A { float a; }; out B { flat float id; float x; } b[2];
        void main() { gl_Position = vec4(corner, 0, 1); b[0].x = a; b[1].id = float(gl_VertexID); }";
    let fragment = "#version 330\nuniform C { float c; }; uniform sampler2D one, two; in B { flat float id; float x; } b[2]; out vec4 color;
        void main() { color = vec4(b[0].x + b[1].id, c, texture(one, vec2(0)).r, texture(two, vec2(0)).r); }";
    let keys = "uniforms = { a = 1, c = 2 }\nexpect = { color = [1, 2, 3, 4] }
        textures = [{ uniform = 'two', type = 'f32', size = [1, 1], data = [4] }, { uniform = 'one', type = 'f32', size = [1, 1], data = [3] }]";
    crate::shader_passes(&draw(vertex, fragment, keys));
}

#[test]
fn a_discarded_pixel_leaves_a_loop_that_would_never_end() {
    let fragment = "void main() { int step = int(gl_FragCoord.x); if (step == 0) discard;
        gl_FragColor = vec4(0.0); for (int i = 0; i < 4; i += step) gl_FragColor += 0.25; }";
    crate::shader_passes(&draw(CORNERS, fragment, "expect = { data = [0, 1, 0, 1] }"));
}

#[test]
fn a_draw_is_held_to_its_expected_pixels() {
    let fragment = "void main() { gl_FragColor = vec4(gl_FragCoord.xy - 0.5, 7.0, 1.0); }";
    let expecting = |expect| draw(CORNERS, fragment, &format!("expect = {expect}"));
    expecting("{ rect = [1, 0, 1, 2], color = [1, '_', 7] }")
        .wavestep("run l.toml")
        .exits(0)
        .prints("4 values compared");
    expecting("{ color = ['_', '_', 1], clamp = true }")
        .wavestep("run l.toml")
        .exits(0);
    expecting("{ color = [0.5, 0.5], tolerance = 0.5 }")
        .wavestep("run l.toml")
        .exits(0);
    expecting("{ color = [0, 0] }")
        .wavestep("run l.toml")
        .exits(1)
        .says("pixel (1, 0) of color0 is (1.0, 0.0)")
        .says("3 of 4");
    expecting("{ rect = [1, 1, 2, 1], color = [0] }")
        .wavestep("run l.toml")
        .exits(2);
    for file in ["out/0/color0.png", "out/0/color0.npy"] {
        let folder = draw(CORNERS, fragment, "");
        folder.wavestep("run l.toml --out out").exits(0);
        folder.write(
            "l.toml",
            format!(
                "{}\nexpect = {{ file = '{file}' }}",
                std::fs::read_to_string(folder.path("l.toml")).unwrap()
            ),
        );
        folder
            .wavestep("run l.toml")
            .exits(0)
            .prints("16 values compared");
        folder
            .write("p.glsl", fragment.replace(".xy", ".yx"))
            .wavestep("run l.toml")
            .exits(1);
    }
}

/// One pixel, which must be green.
fn green_pixel(vertex: &str, fragment: &str, keys: &str) -> Folder {
    let corner = "vec4(gl_VertexID % 2 * 4 - 1, gl_VertexID / 2 * 4 - 1, 0, 1)";
    let vertex = format!("#version 130\nvoid main() {{ gl_Position = {corner}; {vertex} }}");
    let draw = "[[draw]]\nvertex = 'p.vert'\nfragment = 'p.frag'\nsize = [1, 1]";
    let folder = Folder::new();
    folder
        .write("p.vert", vertex)
        .write("p.frag", format!("#version 450 compatibility\n{fragment}"))
        .write(
            "l.toml",
            format!("{draw}\nexpect = {{ color = [0, 1, 0] }}\n{keys}"),
        );
    folder
}

#[test]
fn only_the_fixed_inputs_that_are_read_need_be_written() {
    crate::shader_passes(&green_pixel(
        "gl_TexCoord[0] = vec4(0, 1, 0, 1);",
        "void main() { gl_FragColor = gl_TexCoord[0]; }",
        "",
    ));
}

#[test]
fn textures_at_the_end_of_a_struct_take_no_room() {
    crate::shader_passes(&green_pixel(
        "",
        "uniform struct { float scale; sampler2D maps[1], more[1]; } s;
        void main() { gl_FragColor = s.scale * texture(s.maps[0], vec2(0)); }",
        "uniforms = { 's.scale' = 2 }
        textures = [{ uniform = 's.maps', size = [1, 1], type = 'f32', data = [0, 0.5] }]",
    ));
}
