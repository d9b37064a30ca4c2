//! What must hold with no flag given: no input is lost, no flag ignored and no right program failed.

use std::fs;

use crate::support::Folder;
use crate::{launch, project};

const STORE: &str = "define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  store i32 7, ptr addrspace(1) %out
  ret void
}\n";

fn stores() -> Folder {
    project(STORE, &launch("{ type = 'u32', count = 1 }"))
}

#[test]
fn no_output_replaces_a_file_that_the_command_reads() {
    let folder = stores();
    folder.wavestep("run l.toml --out out").exits(0);
    folder.wavestep("compile p.ll -o p.o").exits(0);
    let expecting = launch("{ type = 'u32', expect_file = 'out/0/arg0.npy' }");
    folder.write("e.toml", format!("program = 'p.ll'\n{expecting}"));
    folder.write("chip.toml", "");
    for (line, input) in [
        ("run l.toml --trace p.ll", "p.ll"),
        ("run l.toml --trace ./out/../l.toml", "l.toml"),
        ("run l.toml --timeline p.ll", "p.ll"),
        (
            "run l.toml --parameters chip.toml --timeline chip.toml",
            "chip.toml",
        ),
        (
            "run l.toml --against e.toml --timeline out/0/arg0.npy",
            "out/0/arg0.npy",
        ),
        ("diff l.toml --object p.o --trace p.o", "p.o"),
        ("run e.toml --out out", "out/0/arg0.npy"),
        ("reduce l.toml -o p.toml", "p.ll"),
        ("compile p.ll -S -o p.ll", "p.ll"),
    ] {
        let before = fs::read(folder.path(input)).unwrap();
        folder.wavestep(line).exits(2).says("is an input");
        assert_eq!(fs::read(folder.path(input)).unwrap(), before, "{line}");
    }
    folder
        .wavestep("run l.toml --trace t --timeline t")
        .exits(2)
        .says("two outputs");
    folder.wavestep("run l.toml --out out").exits(0);
}

#[test]
fn a_flag_that_cannot_take_effect_is_an_error() {
    let folder = stores();
    folder.wavestep("compile p.ll -o p.o").exits(0);
    for (line, flag) in [
        ("diff l.toml --object p.o --llc llc", "--object"),
        ("diff {}/examples/knot.toml --object p.o", "--object"),
        ("run {}/examples/knot.toml --program p.ll", "--program"),
        ("run l.toml --program p.o --llc llc", "--llc"),
        ("run l.toml --program p.o --strict-fp", "--strict-fp"),
        ("run l.toml --engine interpreter --llc llc", "--llc"),
        ("run l.toml --engine interpreter --check races", "--check"),
        ("diff l.toml --object p.o -O0", "-O0"),
        ("run l.toml --max-gprs 8", "--max-gprs"),
        (
            "compile p.ll -S --target cypress --max-vgprs 24",
            "--max-vgprs",
        ),
        ("compile p.ll -S --options -DX", "--options"),
        ("fuzz --llc llc --strict-fp", "--strict-fp"),
        ("reduce l.toml --llc llc --verify", "--verify"),
        ("debug l.toml --batch --program p.o --verify", "--verify"),
    ] {
        folder.wavestep(line).exits(2).says(flag);
    }
}

#[test]
fn a_comment_decides_nothing() {
    let commented = format!("; target triple, llvm.amdgcn.exp and llvm.amdgcn.interp\n{STORE}");
    let folder = project(&commented, &launch("{ type = 'u32', expect = [7] }"));
    folder.wavestep("run l.toml --target cypress").exits(0);
}

#[test]
fn a_launch_reaches_a_buffer_that_it_does_not_name() {
    let ir = "define amdgpu_kernel void @keep(ptr addrspace(1) %slot, ptr addrspace(1) %data) {
      store ptr addrspace(1) %data, ptr addrspace(1) %slot
      ret void
    }
    define amdgpu_kernel void @bump(ptr addrspace(1) %slot) {
      %data = load ptr addrspace(1), ptr addrspace(1) %slot
      %old = atomicrmw add ptr addrspace(1) %data, i32 1 monotonic
      ret void
    }";
    let keep = |data: &str| {
        launch(&format!(
            "{{ buffer = 'slot' }}, {{ buffer = 'data'{data} }}"
        )) + "kernel = 'keep'\n"
    };
    let bump = launch("{ buffer = 'slot' }") + "kernel = 'bump'\n";
    let buffers = "buffers = [{ name = 'slot', type = 'u64', count = 1 }, { name = 'data', type = 'u32', data = [5] }]\n";
    let folder = project(
        ir,
        &[buffers, &keep(""), &bump, &bump, &keep(", expect = [7]")].concat(),
    );
    crate::passes_on_both_engines(&folder);
}

#[test]
fn a_work_group_may_wait_for_a_later_one() {
    let ir = "define amdgpu_kernel void @k(ptr addrspace(1) %arrived) {
      %first = atomicrmw add ptr addrspace(1) %arrived, i32 1 seq_cst
      br label %wait
    wait:
      %seen = atomicrmw or ptr addrspace(1) %arrived, i32 0 seq_cst
      %all = icmp eq i32 %seen, 12
      br i1 %all, label %done, label %wait
    done:
      ret void
    }";
    let grid = "[[launch]]\nglobal = [12]\nlocal = [1]\nargs = [{ type = 'u32', expect = [12] }]\n";
    let folder = project(ir, grid);
    for flags in [
        "--threads 1",
        "--threads 2",
        "--target cypress --threads 1",
        "--engine interpreter --threads 1",
        "--timing",
    ] {
        folder.wavestep(&format!("run l.toml {flags}")).exits(0);
    }
    // The chip cannot hold this many at once, so it would hang.
    let crowded = project(&ir.replace("12", "9000"), &grid.replace("12", "9000"));
    crowded
        .wavestep("run l.toml --budget 20000")
        .exits(1)
        .says("budget-exceeded");
}

#[test]
fn wavefronts_that_run_at_once_have_separate_parts_of_a_scratch_ring() {
    // Each group keeps its number in the ring until all have, and then reports what it finds there.
    let code = "v_mov_b32 v1, s8\n buffer_store_dword v1, off, s[0:3], s9\n s_waitcnt 0
        v_mov_b32 v2, 1\n buffer_atomic_add v2, off, s[4:7], 0\n s_waitcnt 0
        wait: buffer_load_dword v2, off, s[4:7], 0 glc\n s_waitcnt 0
        v_cmp_ne_u32 vcc, 4, v2\n s_cbranch_vccnz wait
        buffer_load_dword v2, off, s[0:3], s9\n s_lshl_b32 s10, s8, 2\n s_waitcnt 0
        buffer_store_dword v2, off, s[4:7], s10 offset:4\n s_endpgm";
    let launch = "program = 'p.s'\n[[launch]]\nglobal = [4]\nlocal = [1]\nrsrc1 = 0x2c0081\nrsrc2 = 0x91\nscratch = 4
        args = [{ name = 'out', type = 'u32', expect = [4, 0, 1, 2, 3] }, { name = 'ring', type = 'u32', count = 4096 }]
        registers = { s0 = { descriptor = 'ring' }, s4 = { descriptor = 'out' } }";
    let folder = Folder::new();
    folder.write("p.s", code).write("l.toml", launch);
    for threads in [1, 2, 8] {
        folder
            .wavestep(&format!("run l.toml --threads {threads}"))
            .exits(0);
    }
}

#[test]
fn a_never_written_register_may_go_only_where_the_source_has_no_value() {
    let kernel = |vector: &str| {
        let body = format!(
            "%v = insertelement <4 x i32> {vector}, i32 %x, i32 0\n store <4 x i32> %v, ptr addrspace(1) %out"
        );
        format!(
            "define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %x) {{\n{body}\nret void\n}}\n"
        )
    };
    let arguments = launch("{ type = 'u32', count = 4 }, { type = 'u32', value = 3 }");
    for chip in ["tahiti", "cypress"] {
        let folder = project(&kernel("undef"), &arguments);
        folder
            .wavestep(&format!("run l.toml --target {chip}"))
            .exits(0);
        folder
            .wavestep(&format!("diff l.toml --target {chip}"))
            .exits(0);
    }
    let example = include_str!("../../examples/square.s");
    let folder = project(
        &STORE.replace(
            "@k(ptr addrspace(1) %out",
            "@square(ptr addrspace(1) %out, i32 %x",
        ),
        &arguments,
    );
    folder.write(
        "b.s",
        example.replace("v_mad_u32_u24 v1, v0, v0, s2", "v_max_i32 v1, 7, v1"),
    );
    folder
        .wavestep("diff l.toml --object b.s")
        .exits(1)
        .says("error[uninitialized]");
    folder
        .wavestep("run l.toml --program b.s")
        .exits(1)
        .says("depends on v1");
}

#[test]
fn the_r600_family_keeps_denormals_where_the_ir_says_so() {
    let ir = "define amdgpu_kernel void @k(ptr addrspace(1) %out, float %x) #0 {
      %half = fmul float %x, 0.5
      store float %half, ptr addrspace(1) %out
      ret void
    }
    attributes #0 = { \"denormal-fp-math-f32\"=\"ieee,ieee\" }";
    let folder = project(
        ir,
        &launch("{ type = 'u32', expect = [0x400000] }, { type = 'f32', value = 'bits:0x800000' }"),
    );
    for chip in ["cypress", "cayman"] {
        folder
            .wavestep(&format!("run l.toml --target {chip}"))
            .exits(0);
        folder
            .wavestep(&format!("compile p.ll -o p.o --target {chip}"))
            .exits(0);
        folder.wavestep("run l.toml --program p.o").exits(0);
    }
}

#[test]
fn a_chip_that_must_flush_denormals_refuses_ir_that_keeps_them() {
    let shader = "define amdgpu_ps float @main(<2 x float> %weights) ATTRIBUTES {
      %i = extractelement <2 x float> %weights, i32 0
      %half = fmul float %i, 0.5
      ret float %half
    }";
    let folder = Folder::new();
    folder.write(
        "p.ll",
        shader.replace("ATTRIBUTES", "\"denormal-fp-math-f32\"=\"ieee\""),
    );
    folder
        .wavestep("compile p.ll -S --target rv770")
        .exits(3)
        .says("keeps denormals");
    folder.write("p.ll", shader.replace("ATTRIBUTES", ""));
    let run = folder.wavestep("compile p.ll -S --target rv770");
    assert!(!run.stderr.contains("denormals"), "{run}");
}

#[test]
fn a_wide_division_is_not_blamed_for_its_unfinished_values() {
    let ir = "define amdgpu_kernel void @k(ptr addrspace(1) %p, i32 %x) {
      %q = getelementptr i128, ptr addrspace(1) %p, i32 1
      %a = load i128, ptr addrspace(1) %p
      %b = load i128, ptr addrspace(1) %q
      %quotient = udiv i128 %a, %b
      %rest = urem i128 %a, %b
      store i128 %rest, ptr addrspace(1) %q
      %low = trunc i128 %quotient to i32
      %last = sub i32 %x, %low
      store i32 %last, ptr addrspace(1) %p
      ret void
    }";
    let folder = project(
        ir,
        &launch("{ type = 'u32', data = [1, 2, 3, 4, 77, 5, 0, 0] }, { type = 'u32', value = 9 }"),
    );
    let wrong = folder.wavestep("diff l.toml --target cypress --inject swap-operands");
    wrong.exits(1).says("the first wrong value is %last");
    for chip in ["tahiti", "cypress"] {
        for budget in (20..400).step_by(19) {
            let run = folder.wavestep(&format!("diff l.toml --target {chip} --budget {budget}"));
            assert!(!run.stderr.contains("first-divergence"), "{run}");
        }
    }
}
