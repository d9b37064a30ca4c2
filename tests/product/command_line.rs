//! Exit statuses, JSON, output files and pipes.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Folder, Run};
use crate::{IDLE, launch, project};

fn document(run: &Run) -> Value {
    serde_json::from_str(&run.stdout).unwrap_or_else(|error| panic!("{error} in {run}"))
}

fn mixed() -> Folder {
    let named = |name: &str, buffer: &str| format!("{}name = '{name}'\n", launch(buffer));
    let launches = [
        named("wrong \"one\"", "{ type = 'u8', data = [1], expect = [2] }"),
        named("right", "{ type = 'u8', data = [1], expect = [1] }"),
    ];
    project(IDLE, &launches.concat())
}

#[test]
fn a_failed_launch_stops_neither_later_ones_nor_its_own_output() {
    let folder = mixed();
    let run = folder
        .wavestep("run l.toml --engine interpreter --out o")
        .exits(1);
    run.prints("wrong \"one\": failed")
        .prints("right: passed")
        .prints("2 launches: 1 passed, 1 failed");
    assert!(folder.path("o/0/arg0.npy").exists() && folder.path("o/1/arg0.npy").exists());
}

#[test]
fn launches_are_chosen_by_name_or_number() {
    let run =
        |flag: &str| mixed().wavestep(&format!("run l.toml --engine interpreter --launch {flag}"));
    run("right").exits(0);
    run("0").exits(1);
    run("2").exits(2).says("no launch `2`");
}

#[test]
fn json_has_each_launch_and_the_wrong_value() {
    let found = document(
        &mixed()
            .wavestep("run l.toml --engine interpreter --json")
            .exits(1),
    );
    assert_eq!(found["version"], 1);
    assert_eq!(found["launches"][0]["name"], "wrong \"one\"");
    assert_eq!(found["launches"][1]["status"], "passed");
    let mismatch =
        json!({ "buffer": "argument 0", "index": 0, "expected": "2", "actual": "1", "count": 1 });
    assert_eq!(found["launches"][0]["findings"][0]["mismatch"], mismatch);
}

#[test]
fn json_places_a_finding_in_the_code() {
    let found = document(
        &Folder::new()
            .wavestep("run {}/examples/missing_wait.toml --json")
            .exits(1),
    );
    let launch = &found["launches"][0];
    assert_eq!(launch["instructions"], 4);
    let fields = ["kind", "pc", "wave", "register"].map(|key| launch["findings"][0][key].clone());
    assert_eq!(
        fields,
        [json!("missing-wait"), json!(8), json!(0), json!("v1")]
    );
}

#[test]
fn json_is_a_document_even_where_nothing_runs() {
    let found = document(
        &project(IDLE, "oops = 1")
            .wavestep("run l.toml --json")
            .exits(2),
    );
    assert_eq!(
        (&found["status"], &found["launches"]),
        (&json!("invalid"), &json!([]))
    );
    assert_eq!(
        found["error"]["place"],
        json!({ "file": "l.toml", "line": 2, "column": 1 })
    );
}

#[test]
fn an_endless_kernel_stops_at_the_budget() {
    let ir = "define amdgpu_kernel void @k(ptr addrspace(1) %p) {
    entry:
      br label %loop
    loop:
      %flag = load volatile i32, ptr addrspace(1) %p
      %clear = icmp eq i32 %flag, 0
      br i1 %clear, label %loop, label %done
    done:
      ret void
    }";
    let folder = project(ir, &launch("{ type = 'u32', count = 1 }"));
    for command in ["run", "run --engine interpreter", "diff"] {
        let run = folder.wavestep(&format!("{command} l.toml --budget 1000"));
        run.exits(1).says("error[budget-exceeded]").says("--budget");
    }
}

#[test]
fn what_is_unsupported_gives_no_verdict() {
    let folder = project(IDLE, &launch(""));
    folder
        .wavestep("run l.toml --target rv770")
        .exits(3)
        .says("rv770 cannot run kernels");
    folder
        .wavestep("run l.toml --target fiji")
        .exits(2)
        .says("unknown chip `fiji`");
    folder
        .write(
            "a.wgsl",
            "@compute @workgroup_size(1) fn main() { var wide = 1lu; }",
        )
        .wavestep("run l.toml --program a.wgsl")
        .exits(3)
        .says("64-bit numbers");
}

#[test]
fn a_missing_tool_says_what_to_install() {
    let folder = project(IDLE, &launch(""));
    folder
        .write("p.cl", "")
        .write("p.bc", "")
        .write("tahiti-amdgcn-mesa-mesa3d.bc", "");
    let run = |program: &str, libclc: &str| {
        let mut command = folder.wavestep_command(&format!("run l.toml --program {program}"));
        command
            .env_clear()
            .env("PATH", folder.path("none"))
            .env("WAVESTEP_LIBCLC", libclc);
        Run::of(&mut command).exits(2)
    };
    run("p.cl", ".")
        .says("needs clang")
        .says("apt install clang-19");
    run("p.cl", "none").says("needs libclc").says("libclc-19");
    run("p.bc", ".")
        .says("needs llvm-dis")
        .says("apt install llvm-19");
}

#[test]
fn a_failure_leaves_the_output_file_as_it_was() {
    let folder = Folder::new();
    folder
        .write("bad.s", "s_endpgm\nnonsense")
        .write("out.o", "before");
    folder.wavestep("asm bad.s -o out.o").exits(2);
    assert_eq!(fs::read(folder.path("out.o")).unwrap(), b"before");
    folder
        .wavestep("asm {}/examples/square.s -o none/out.o")
        .exits(2)
        .says("cannot write none/out.o");
    folder
        .wavestep("asm bad.s -o ./bad.s")
        .exits(2)
        .says("is an input");
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 2);
}

#[test]
fn a_closed_pipe_is_quiet_and_keeps_the_verdict() {
    for (launch, code) in [("right", 0), ("0", 1)] {
        let folder = mixed();
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = folder.wavestep_command(&format!(
            "run l.toml --engine interpreter --launch {launch}"
        ));
        let run = Run::of(command.stdout(writer)).exits(code);
        assert!(
            !run.stderr.contains("pipe") && !run.stderr.contains("panic"),
            "{run}"
        );
    }
}
