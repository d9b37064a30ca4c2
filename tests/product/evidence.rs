//! A `diff` passes only on evidence, and says how much it had.

use crate::support::{Folder, Run};
use crate::{launch, project};

fn kernel(body: &str) -> String {
    format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %x) {{\n{body}\nret void\n}}\n"
    )
}

/// Compares the kernel with `body` and the binary of one with `other`. `%x` is the greatest integer.
fn diff(body: &str, other: &str, flags: &str) -> Run {
    let arguments = "{ type = 'u32', count = 4 }, { type = 'i32', value = 0x7fffffff }";
    let folder = project(&kernel(body), &launch(arguments));
    folder.write("o.ll", kernel(other));
    folder.wavestep("compile o.ll -o o.o").exits(0);
    folder.wavestep(&format!("diff l.toml --object o.o {flags}"))
}

#[test]
fn a_kernel_that_writes_nothing_has_no_verdict() {
    let run = diff("", "", "").exits(3).says("warning[no-evidence]");
    run.says("writes nothing")
        .says("help:")
        .prints("0 values compared, 0 left out");
}

#[test]
fn only_what_the_program_wrote_is_counted() {
    let body = "store <3 x i32> <i32 1, i32 undef, i32 0>, ptr addrspace(1) %out";
    diff(body, body, "")
        .exits(0)
        .prints("2 values compared, 1 left out");
    let json = diff(body, body, "--json").exits(0);
    json.prints("\"compared\": 2").prints("\"left_out\": 1");
}

#[test]
fn a_store_that_the_source_lacks_is_wrong() {
    diff("", "store i32 1, ptr addrspace(1) %out", "")
        .exits(1)
        .says("argument 0[0] is 1");
}

#[test]
fn poison_is_evidence_only_where_the_binary_gives_its_likely_bits() {
    let wraps = "%sum = add nsw i32 %x, %x\nstore i32 %sum, ptr addrspace(1) %out";
    diff(wraps, wraps, "").exits(0).prints("1 value compared");
    let run = diff(wraps, "", "")
        .exits(3)
        .says("undef or poison")
        .says("overflows");
    run.prints("0 values compared, 1 left out");
    diff("store i32 poison, ptr addrspace(1) %out", "", "").exits(3);
}

#[test]
fn an_empty_binary_does_not_pass_for_one_that_stores_what_was_there() {
    let zero = "store i32 0, ptr addrspace(1) %out";
    diff(zero, zero, "").exits(0);
    diff(zero, "", "")
        .exits(3)
        .says("the binary stores nothing");
}

const VERTEX: &str = include_str!("../shaders/pass.vert");
const SCREEN: &str = "attributes = [
  { type = 'f32', width = 2, data = [-1, -1,  3, -1,  -1, 3] },
  { type = 'f32', width = 2, data = [0, 0,  2, 0,  0, 2] },
]\n";

/// A fragment shader that makes these exports, each a target and four channels.
fn exporting(exports: &[(u32, [&str; 4])]) -> String {
    let call = |(at, (target, channels)): (usize, &(u32, [&str; 4]))| {
        let is_last = at + 1 == exports.len();
        let channels = channels.map(|it| format!("float {it}")).join(", ");
        format!(
            "call void @llvm.amdgcn.exp.f32(i32 {target}, i32 15, {channels}, i1 {is_last}, i1 true)\n"
        )
    };
    let calls: String = exports.iter().enumerate().map(call).collect();
    format!("define amdgpu_ps void @main(<2 x float> %weights) {{\n{calls}ret void\n}}\n")
}

fn diff_draw(source: &str, binary: &str, keys: &str) -> (Run, Folder) {
    let folder = Folder::new();
    let stages = "vertex = 'v.vert'\nfragment = { program = 'f.ll', object = 'o.o' }";
    (folder
        .write("v.vert", VERTEX)
        .write("f.ll", source)
        .write("o.ll", binary))
    .write(
        "l.toml",
        format!("[[draw]]\n{stages}\nsize = [2, 2]\n{keys}"),
    );
    folder.wavestep("compile o.ll -o o.o").exits(0);
    (folder.wavestep("diff l.toml --out out"), folder)
}

const GREEN: [&str; 4] = ["0.0", "1.0", "0.0", "1.0"];
const MAGENTA: [&str; 4] = ["1.0", "0.0", "1.0", "1.0"];

#[test]
fn an_undefined_alpha_excuses_only_that_alpha() {
    let source = exporting(&[(0, ["0.0", "1.0", "0.0", "undef"])]);
    let verdict = |color| diff_draw(&source, &exporting(&[(0, color)]), SCREEN).0;
    verdict(GREEN).exits(0).prints("4 left out");
    verdict(["0.0", "1.0", "0.0", "undef"]).exits(0);
    verdict(MAGENTA)
        .exits(1)
        .says("pixel (0, 0), of triangle 0, is [1.0, 0.0, 1.0, 1.0]");
}

#[test]
fn every_target_is_compared() {
    for (target, name) in [
        (1, "color1 of pixel"),
        (7, "color7 of pixel"),
        (8, "the depth of pixel"),
    ] {
        let with = |color| exporting(&[(target, color), (0, GREEN)]);
        let without = exporting(&[(0, GREEN)]);
        diff_draw(&with(GREEN), &with(GREEN), SCREEN).0.exits(0);
        for (source, binary) in [
            (with(GREEN), with(MAGENTA)),
            (with(GREEN), without.clone()),
            (without.clone(), with(GREEN)),
        ] {
            let (run, folder) = diff_draw(&source, &binary, SCREEN);
            run.exits(1).says(name);
            assert!(folder.path("out/0/differences.png").exists());
        }
    }
}

#[test]
fn a_draw_that_colours_no_pixel_has_no_verdict() {
    let (green, magenta) = (exporting(&[(0, GREEN)]), exporting(&[(0, MAGENTA)]));
    let culled = ["front", "back"]
        .map(|it| diff_draw(&green, &magenta, &format!("cull = '{it}'\n{SCREEN}")).0);
    let culled = culled
        .into_iter()
        .find(|it| it.stdout.contains("inconclusive"));
    culled
        .unwrap()
        .exits(3)
        .says("is culled")
        .says("change `cull`");
    let outside = SCREEN.replace("-1, -1,  3, -1,  -1, 3", "5, 5,  6, 5,  5, 6");
    diff_draw(&green, &magenta, &outside)
        .0
        .exits(3)
        .says("no triangle covers a pixel");
    let undefined = exporting(&[(0, ["undef"; 4])]);
    diff_draw(&undefined, &magenta, SCREEN)
        .0
        .exits(3)
        .says("undef or poison");
}
