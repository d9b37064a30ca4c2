//! Tests of the whole product, through its command line and its library. They need no outside tool.

mod arguments;
mod arrays;
mod as_saved;
mod bare_words;
mod chips;
mod command_line;
mod compile;
mod copy;
mod debugging;
mod diff;
mod draw_tools;
mod draws;
mod evidence;
#[cfg(target_os = "linux")]
mod exec;
mod expectations;
mod fuzzing;
mod getting_started;
mod glsl;
mod launch_errors;
mod layers;
#[path = "../support/manual.rs"]
mod manual;
mod memory;
mod nesting;
mod odd_vectors;
mod opencl_images;
mod pipeline;
mod programs;
mod resources;
mod safe_defaults;
mod samples;
mod scenes;
#[path = "../support/spirv.rs"]
mod spirv;
mod spirv_reader;
mod submit;
#[path = "../support/mod.rs"]
mod support;
mod texture_files;
mod textures;
mod wgsl;

use support::Folder;
use wavestep::{Engine, LaunchFile, Options, Report};

const ENGINES: [Engine; 2] = [Engine::Interpreter, Engine::Emulator];

/// A folder with `p.ll`, and a launch file `l.toml` that names it and goes on with `launches`.
fn project(ir: &str, launches: &str) -> Folder {
    let folder = Folder::new();
    folder
        .write("p.ll", ir)
        .write("l.toml", format!("program = \"p.ll\"\n{launches}"));
    folder
}

/// A launch of one work-item with these arguments.
fn launch(arguments: &str) -> String {
    format!("[[launch]]\nglobal = [1]\nargs = [{arguments}]\n")
}

/// A kernel that leaves its one buffer alone.
const IDLE: &str = "define amdgpu_kernel void @idle(ptr addrspace(1) %p) {\n  ret void\n}\n";

/// Runs the folder's `l.toml` through the library.
fn run(folder: &Folder, engine: Engine) -> Report {
    let mut options = Options::default();
    options.engine = engine;
    wavestep::run(&LaunchFile::read(folder.path("l.toml")).unwrap(), &options).unwrap()
}

/// The folder's `l.toml` gives what it expects on the interpreter and on both families.
#[track_caller]
fn shader_passes(folder: &Folder) {
    for flags in [
        "--engine interpreter",
        "--target tahiti",
        "--target cypress",
    ] {
        folder.wavestep(&format!("run l.toml {flags}")).exits(0);
    }
}

#[track_caller]
fn misses_an_undefined_value(folder: &Folder) {
    let run = folder.wavestep("run l.toml --engine interpreter");
    run.exits(1).says("stored undef or poison here");
}

#[track_caller]
fn passes_on_both_engines(folder: &Folder) {
    for engine in ENGINES {
        let report = run(folder, engine);
        assert!(report.passed(), "{engine:?}\n{report}");
    }
}
