//! WGSL as its specification has it.

use crate::support::Folder;

fn folder(before: &str, body: &str, buffer: &str) -> Folder {
    let source = format!(
        "{before}\n@group(0) @binding(0) var<storage, read_write> a: array<u32>;
         @compute @workgroup_size(1) fn main() {{ {body} }}"
    );
    let folder = Folder::new();
    folder.write("p.wgsl", source).write(
        "l.toml",
        format!(
            "program = 'p.wgsl'\n{}",
            crate::launch(&format!("{{ type = 'u32', {buffer} }}"))
        ),
    );
    folder
}

#[test]
fn a_conversion_clamps_to_what_a_float_can_hold() {
    let body = "let x = f32(a[0]) * 1e20; a[0] = u32(i32(x)); a[1] = u32(x); a[2] = u32(i32(-x)); a[3] = u32(-x);";
    let buffer = "data = [1, 1, 1, 1], expect = [0x7fffff80, 0xffffff00, 0x80000000, 0]";
    crate::shader_passes(&folder("", body, buffer));
}

#[test]
fn constants_can_be_bitcast() {
    let before = "const HALF = 0.5; const BITS = bitcast<vec2u>(vec2f(HALF, -2));
        const LENGTH = bitcast<i32>(3u); const TOP = bitcast<f32>(0xbf800000u);";
    let body = "const OWN = bitcast<u32>(TOP); var list: array<u32, LENGTH>; list[2] = OWN;
        a[0] = BITS.x; a[1] = BITS.y; a[2] = list[2];";
    crate::shader_passes(&folder(
        before,
        body,
        "expect = [0x3f000000, 0xc0000000, 0xbf800000]",
    ));
}

#[test]
fn a_zero_vector_counts_all_its_components() {
    let before = "alias Flags = vec2<bool>; const Z = vec3u(); const V = vec4(Z, 7);";
    let body =
        "a[0] = V[1]; a[1] = V.w; a[2] = u32(vec3(Flags(), true).y); a[3] = vec3(vec2(), 9u).z;";
    crate::shader_passes(&folder(
        before,
        body,
        "data = [5, 5, 5, 5], expect = [0, 7, 0, 9]",
    ));
}

#[test]
fn a_zero_vector_that_naga_would_miscount_is_refused() {
    let before = "struct S { v: vec2u } const PART = Z.v; const Z = S();";
    for part in ["PART", "array<vec2u, 2>()[0]", "vec2u(mat2x2f()[1])"] {
        let refused = folder(
            before,
            &format!("a[0] = vec4({part}, 7, 8)[1];"),
            "expect = [0]",
        );
        refused
            .wavestep("run l.toml")
            .exits(3)
            .says("put it in a `let`");
        let body = format!("let part = {part}; a[0] = vec4(part, 7, 8)[1] + vec2(PART.x, 1).x;");
        crate::shader_passes(&folder(before, &body, "data = [5], expect = [0]"));
    }
}

#[test]
fn an_index_out_of_range_writes_nothing_and_reads_nothing_certain() {
    let body = "let far = a[0]; var own = array(1u, 2u); own[far] = 9; a[far] = 9; a[0] = own[0] + own[1]; a[1] = a[far];";
    crate::shader_passes(&folder("", body, "data = [2, 0], expect = [3, '_']"));
    crate::misses_an_undefined_value(&folder("", body, "data = [2, 0], expect = [3, 77]"));
}

#[test]
fn halves_round_to_their_own_precision() {
    let body = "let x = f16(a[0]); a[0] = u32(x + 1h); a[1] = bitcast<u32>(vec2(x, -2h));";
    crate::shader_passes(&folder(
        "enable f16;",
        body,
        "data = [2048, 0], expect = [2048, 0xc0006800]",
    ));
}

#[test]
fn each_launch_has_its_own_overrides_and_uniforms() {
    let before = "override scale = 2u; struct Settings { pad: f32, add: vec2u }
        @group(0) @binding(1) var<uniform> settings: Settings;";
    let folder = folder(before, "a[0] = scale * 10 + settings.add.y;", "");
    let launch = |keys, result| {
        crate::launch(&format!("{{ type = 'u32', expect = [{result}] }}")) + keys + "\n"
    };
    let launches = launch("uniforms = { settings.add = [0, 1] }", 21)
        + &launch(
            "uniforms = { settings.pad = 1.5 }\nconstants = { scale = 7 }",
            70,
        );
    crate::shader_passes(folder.write("l.toml", format!("program = 'p.wgsl'\n{launches}")));
}
