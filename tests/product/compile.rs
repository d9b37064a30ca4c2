//! The `compile` command, and what the backend adds to findings.

use serde_json::Value;

use crate::support::{CHIPS, Folder};
use crate::{IDLE, launch, project};

#[test]
fn an_object_and_its_assembly_both_run_on_their_own_chip() {
    let folder = Folder::new();
    for chip in CHIPS {
        for output in ["-o sum.o", "-S -o sum.s"] {
            folder
                .wavestep(&format!(
                    "compile {{}}/examples/sum.ll --target {chip} {output}"
                ))
                .exits(0);
            let program = output.rsplit(' ').next().unwrap();
            folder
                .wavestep(&format!("run {{}}/examples/sum.toml --program {program}"))
                .exits(0);
            folder
                .wavestep(&format!("diff {{}}/examples/sum.toml --object {program}"))
                .exits(0);
        }
    }
}

#[test]
fn assembly_goes_to_standard_output_and_the_table_beside_it() {
    let run = Folder::new().wavestep("compile {}/examples/saxpy.ll -S");
    run.exits(0).prints("s_endpgm").says("VGPRs").says("saxpy");
}

#[test]
fn a_register_limit_shows_as_spills() {
    let kernel = |flags: &str| {
        let line = format!("compile {{}}/tests/reports/spill_at_join.ll -o a.o --json {flags}");
        let document: Value =
            serde_json::from_str(&Folder::new().wavestep(&line).exits(0).stdout).unwrap();
        ["vgprs", "scratch_bytes", "occupancy"]
            .map(|key| document["kernels"][0][key].as_u64().unwrap())
    };
    let (free, tight) = (kernel(""), kernel("--max-vgprs 24"));
    assert!(free[0] > 24 && free[1] == 0, "{free:?}");
    assert!(
        tight[0] <= 24 && tight[1] > 0 && tight[2] > free[2],
        "{tight:?}"
    );
}

#[test]
fn any_pass_can_be_shown() {
    let compile = |pass: &str| {
        Folder::new().wavestep(&format!(
            "compile {{}}/examples/saxpy.ll -o a.o --print-after {pass}"
        ))
    };
    let all = compile("all").exits(0);
    let first = "inline";
    all.says(&format!("; saxpy after {first}\n"));
    compile("polish")
        .exits(2)
        .says("no pass `polish`")
        .says(first);
}

#[test]
fn a_kernel_that_cannot_be_compiled_fails_only_its_own_launches() {
    let ir = format!(
        "{IDLE}define amdgpu_kernel void @inline(ptr addrspace(1) %p) {{
          call void asm sideeffect \"s_nop 0\", \"\"()
          ret void
        }}"
    );
    let of = |kernel: &str| {
        format!(
            "{}kernel = '{kernel}'\n",
            launch("{ type = 'u8', count = 1 }")
        )
    };
    let folder = project(&ir, &(of("inline") + &of("idle")));
    let run = folder
        .wavestep("run l.toml")
        .exits(3)
        .says("inline assembly")
        .says("p.ll:5:");
    run.prints("inline: unsupported").prints("idle: passed");

    folder
        .wavestep("compile p.ll -o a.o")
        .exits(3)
        .says("inline assembly");
    assert!(!folder.path("a.o").exists());
    folder
        .wavestep("compile p.ll -o a.o --kernel idle")
        .exits(0)
        .prints("idle");
}

#[test]
fn a_finding_in_our_code_shows_the_line_of_ir() {
    let ir = "define amdgpu_kernel void @k(ptr addrspace(1) %p) {
      %past = getelementptr i32, ptr addrspace(1) %p, i32 4
      store i32 1, ptr addrspace(1) %past
      ret void
    }";
    let run = project(ir, &launch("{ type = 'u32', count = 4 }")).wavestep("run l.toml");
    run.exits(1)
        .says("error[out-of-bounds]")
        .says("argument 0")
        .says("lane 0 of wavefront 0")
        .says("p.ll:3:7")
        .says("store i32 1");
}
