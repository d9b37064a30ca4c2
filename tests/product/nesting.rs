//! Deep programs compile, and those past the limit are refused, without overflowing the stack.

use crate::support::Folder;

fn glsl(before: &str, body: &str) -> (&'static str, String) {
    let head =
        "#version 450\nlayout(local_size_x = 1) in;\nlayout(binding = 0) buffer B { int a; };";
    (
        "p.comp",
        format!("{head}\n{before}\nvoid main() {{ {body} }}"),
    )
}

fn wgsl(before: &str, body: &str) -> (&'static str, String) {
    let head = "@group(0) @binding(0) var<storage, read_write> a: i32;";
    (
        "p.wgsl",
        format!("{head}\n{before}\n@compute @workgroup_size(1) fn main() {{ {body} }}"),
    )
}

/// Programs that nest about `depth` deep, each in its own way.
fn shapes(depth: usize) -> Vec<(&'static str, String)> {
    let all = |text: &str| text.repeat(depth);
    let calls: String = (1..depth)
        .map(|it| format!("fn f{it}() {{ f{}(); }}\n", it - 1))
        .collect();
    let doublings = (1..=depth.ilog2()).map(|it| format!("#define A{it} A{0} + A{0}\n", it - 1));
    vec![
        glsl("", &format!("a = {}a{};", all("("), all(")"))),
        glsl("", &format!("a = a{};", all(" + a"))),
        glsl("", &format!("{} a = 1; {}", all("{"), all("}"))),
        glsl(
            "",
            &format!("{} a = 2;", "if (a > 7) a = 1; else ".repeat(depth / 3)),
        ),
        glsl(
            &format!("#define A0 a\n{}", doublings.collect::<String>()),
            &format!("a = A{};", depth.ilog2()),
        ),
        wgsl("", &format!("a = a{};", all(" + a"))),
        wgsl(
            &format!("fn f0() {{ a = 1; }}\n{calls}"),
            &format!("f{}();", depth - 1),
        ),
    ]
}

#[test]
fn shaders_just_within_the_limit_are_read() {
    for (name, text) in shapes(4000) {
        let line = format!("compile {name} --emit-llvm -o p.ll");
        Folder::new().write(name, text).wavestep(&line).exits(0);
    }
}

#[test]
fn shaders_past_it_are_refused() {
    for (name, text) in shapes(20_000) {
        let run = Folder::new()
            .write(name, text)
            .wavestep(&format!("compile {name} --emit-llvm"));
        let status = if run.stderr.contains("error[unsupported]") {
            3
        } else {
            2
        };
        run.exits(status).says("4096 nested");
    }
}

#[test]
fn a_long_flat_shader_is_not_deep() {
    let (name, text) = wgsl("", &"if a > 1 { a -= 1; } // ----------\n".repeat(5000));
    let line = format!("compile {name} --emit-llvm -o p.ll");
    Folder::new().write(name, text).wavestep(&line).exits(0);
}

#[test]
fn a_launch_file_nests_eighty_deep() {
    for (depth, message) in [(80, "unknown key `a`"), (81, "max recursion depth")] {
        let text = format!("a = {}{}", "[".repeat(depth), "]".repeat(depth));
        let folder = Folder::new();
        let run = folder.write("l.toml", &text).wavestep("run l.toml");
        run.exits(2).says(message).says("l.toml:1:");
    }
}
