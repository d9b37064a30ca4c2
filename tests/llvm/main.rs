//! The product beside LLVM 14, 19 and 22: their binaries on our emulator, and ours in their tools.
//!
//! Run with `cargo test -p wavestep --test llvm`. It needs clang, llc and ld.lld of each version,
//! llvm-as, llvm-mc and llvm-readelf 19, libclc and glslangValidator.

mod assembly;
mod fuzzing;
mod images;
#[path = "../support/manual.rs"]
mod manual;
mod miscompiled;
mod our_objects;
mod r600;
mod shaders;
#[path = "../support/mod.rs"]
mod support;
mod their_objects;
mod waits;

use support::{CHIPS, Folder, Run, stems};

/// Runs an outside tool, which must succeed.
#[track_caller]
fn tool(folder: &Folder, line: &str) -> Run {
    let (program, arguments) = line.split_once(' ').unwrap();
    Run::of(&mut folder.command(program, arguments)).exits(0)
}

/// Calls `test` with each workload's name and each chip.
fn each_workload(mut test: impl FnMut(&Folder, &str, &str)) {
    for name in stems("tests/workloads", "cl") {
        for chip in CHIPS {
            test(&Folder::new(), &name, chip);
        }
    }
}

/// Compiles a workload for amdhsa into `w.ll`, with our own built-in functions.
fn amdhsa_ir(folder: &Folder, name: &str, chip: &str, llvm: u32, version: u32, level: &str) {
    let line = format!(
        "clang-{llvm} -x cl -cl-std=CL1.2 -cl-no-stdinc -target amdgcn-amd-amdhsa -mcpu={chip} -nogpulib \
         -mcode-object-version={version} -DCODE_OBJECT_VERSION={version} -include {{}}/tests/workloads/builtins.h \
         {level} -S -emit-llvm {{}}/tests/workloads/{name}.cl -o w.ll"
    );
    tool(folder, &line);
}

#[test]
fn the_manual_is_true_of_llc() {
    assert!(manual::run_blocks(true) >= 2);
}
