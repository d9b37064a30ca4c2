//! The code for images, storage and a draw's inputs and outputs, and what each chip refuses.

mod images;
mod r600;
mod si;

use wavestep_compiler::{Options, compile};
use wavestep_ir::shader::table;
use wavestep_ir::{Abi, read};
use wavestep_isa::Chip;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Stage {
    Vertex,
    Pixel,
    Kernel,
}

/// A function around `body`. That has `%n` and `%m`, which differ among lanes, and the floats `%x`
/// and `%y`. It names a descriptor as `%imageK`, `%samplerK`, `%bufferK` or `%attributeK`.
fn source(stage: Stage, body: &str) -> String {
    let (head, table) = match stage {
        Stage::Vertex => (
            "amdgpu_vs void @test(ptr addrspace(6) inreg %table, i32 %n, i32 %v1, i32 %v2, i32 %m) #0 {",
            "%table".into(),
        ),
        Stage::Pixel => (
            "amdgpu_ps void @test(ptr addrspace(6) inreg %table, i32 inreg %mask, <2 x float> %sample,
               <2 x float> %centre, <2 x float> %centroid, <3 x float> %pull, <2 x float> %linear_sample,
               <2 x float> %linear, <2 x float> %linear_centroid, float %stipple, i32 %n, i32 %m,
               float %z, float %w, i32 %face, i32 %ancillary, i32 %coverage) #0 {",
            "%table".into(),
        ),
        Stage::Kernel => (
            "amdgpu_kernel void @test(ptr addrspace(1) %out, i32 %argument) #0 {
               %n = call i32 @llvm.amdgcn.workitem.id.x()
               %m = call i32 @llvm.amdgcn.workitem.id.y()",
            format!("inttoptr (i32 {} to ptr addrspace(6))", table::ADDRESS),
        ),
    };
    let mut loads = String::new();
    for slot in 0..40 {
        for (name, offset, words) in [
            ("image", table::resource(slot), 8),
            ("sampler", table::sampler(slot), 4),
            ("buffer", table::resource(slot), 4),
            ("attribute", table::attribute(slot), 4),
        ] {
            if body.contains(&format!("%{name}{slot},")) {
                loads += &format!(
                    "%{name}{slot}.at = getelementptr i8, ptr addrspace(6) {table}, i32 {offset}
                     %{name}{slot} = load <{words} x i32>, ptr addrspace(6) %{name}{slot}.at\n"
                );
            }
        }
    }
    format!(
        "define {head}
           %x = bitcast i32 %n to float
           %y = bitcast i32 %m to float
           {loads}
           {body}
           ret void
         }}
         attributes #0 = {{ \"denormal-fp-math-f32\"=\"preserve-sign\" }}"
    )
}

/// Keeps the float `value` alive.
fn output(stage: Stage, value: &str) -> String {
    let target = match stage {
        Stage::Vertex => 12,
        Stage::Pixel => 0,
        Stage::Kernel => return format!("\nstore float {value}, ptr addrspace(1) %out"),
    };
    export(target, 1, [value, "undef", "undef", "undef"])
}

fn export(target: u32, channels: u32, [x, y, z, w]: [&str; 4]) -> String {
    format!(
        "\ncall void @llvm.amdgcn.exp.f32(i32 {target}, i32 {channels}, float {x}, float {y}, float {z}, float {w}, i1 0, i1 0)"
    )
}

/// The disassembly with single spaces, or the refusal.
fn compile_with(options: &Options, stage: Stage, body: &str) -> Result<String, String> {
    let is_r600_kernel = stage == Stage::Kernel && options.chip.is_r600_family();
    let text = source(stage, body);
    let module = read(&text, if is_r600_kernel { Abi::R600 } else { Abi::Mesa });
    let module = module.unwrap_or_else(|error| panic!("{error:?} in\n{text}"));
    let mut options = options.clone();
    options.check = true;
    let compilation = compile(&module, &options).unwrap();
    if let Some(failure) = compilation.failures.first() {
        assert!(
            !failure.message.contains("internal"),
            "{failure} in\n{text}"
        );
        return Err(failure.message.clone());
    }
    let listing = wavestep_isa::asm::disassemble(&compilation.object);
    let lines = listing.lines();
    Ok(lines
        .map(|it| Vec::from_iter(it.split_whitespace()).join(" ") + "\n")
        .collect())
}

fn listing(chip: Chip, stage: Stage, body: &str) -> String {
    compile_with(&Options::new(chip), stage, body).unwrap()
}

#[track_caller]
fn assert_refused(chip: Chip, stage: Stage, body: &str, name: &str) {
    let message = compile_with(&Options::new(chip), stage, body).unwrap_err();
    assert!(message.contains(name), "{message}");
}

/// Asserts that `listing` has these pieces in order.
#[track_caller]
fn assert_has(listing: &str, pieces: &[&str]) {
    let mut rest = listing;
    for piece in pieces {
        let found = rest.split_once(piece);
        rest = found
            .unwrap_or_else(|| panic!("no `{piece}` in its place in\n{listing}"))
            .1;
    }
}
