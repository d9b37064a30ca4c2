//! Tests of the whole product, through its command line and its library. They need only Rust.

mod arguments;
mod arrays;
mod as_saved;
mod bare_words;
mod command_line;
mod compile;
mod copy;
mod debugging;
mod diff;
mod draws;
mod evidence;
mod expectations;
mod fuzzing;
mod getting_started;
mod launch_errors;
#[path = "../support/manual.rs"]
mod manual;
mod nesting;
mod odd_vectors;
mod safe_defaults;
mod samples;
#[path = "../support/mod.rs"]
mod support;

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

#[track_caller]
fn passes_on_both_engines(folder: &Folder) {
    for engine in ENGINES {
        let report = run(folder, engine);
        assert!(report.passed(), "{engine:?}\n{report}");
    }
}
