//! The rule by which `diff` compares the engines, with binaries that are wrong in known ways.

use crate::support::{Folder, Run};
use crate::{launch, project};

/// Compares IR that stores `%r` with a binary that stores `bits`. `%x` is 0.1.
fn diff(body: &str, ty: &str, bits: u32, flags: &str) -> Run {
    let ir = format!(
        "define amdgpu_kernel void @square(ptr addrspace(1) %out, float %x) {{
          {body}
          store float %r, ptr addrspace(1) %out
          ret void
        }}"
    );
    let folder = project(
        &ir,
        &launch(&format!(
            "{{ type = '{ty}', count = 1 }}, {{ type = 'f32', value = 0.1 }}"
        )),
    );
    let example = include_str!("../../examples/square.s");
    folder.write(
        "b.s",
        example.replace(
            "v_mad_u32_u24 v1, v0, v0, s2",
            &format!("v_mov_b32 v1, {bits:#x}"),
        ),
    );
    folder.wavestep(&format!("diff l.toml --object b.s {flags}"))
}

const FIXED: &str = "%r = fadd float %x, %x";
const OPEN: &str = "%r = fadd reassoc float 1.0, 2.0";

#[test]
fn a_fixed_value_must_agree_bit_for_bit() {
    let right = 0.2f32.to_bits();
    diff(FIXED, "f32", right, "")
        .exits(0)
        .prints("1 value compared");
    let wrong = diff(FIXED, "f32", right + 1, "--tolerance 1").exits(1);
    wrong.says("argument 0[0] is 0.20000002, but the interpreter gives 0.2");
    diff("%r = fsub float %x, %x", "f32", 0x8000_0000, "")
        .exits(1)
        .says("is -0.0");
}

#[test]
fn any_nan_equals_any_nan() {
    let nan = "%zero = fsub float %x, %x\n%r = fdiv float %zero, %zero";
    diff(nan, "f32", 0xffc1_2345, "").exits(0);
    diff(nan, "u32", 0xffc1_2345, "").exits(0);
    diff(nan, "u32", 0x7f80_0000, "").exits(1);
}

#[test]
fn an_open_value_is_wrong_outside_its_bound() {
    let (near, far) = (3f32.to_bits() + 2, 3f32.to_bits() + 200);
    for ty in ["f32", "u32"] {
        diff(OPEN, ty, near, "").exits(0).prints("1 within bounds");
        diff(OPEN, ty, far, "").exits(1);
    }
    diff(OPEN, "f32", far, "")
        .exits(1)
        .says("the IR allows 2.99999");
    diff(OPEN, "f32", near, "--tolerance 0").exits(3);
    diff(OPEN, "f32", 3.1f32.to_bits(), "--tolerance 0.05").exits(0);
}

#[test]
fn each_open_choice_has_its_own_bound() {
    for (body, value, allowed_ulps, wrong_ulps) in [
        (
            "%r = call float @llvm.fmuladd.f32(float %x, float %x, float %x)",
            0.1f32.mul_add(0.1, 0.1),
            0,
            2,
        ),
        ("%r = fdiv arcp float 1.0, %x", 10.0, 3, 6),
        ("%r = call float @llvm.amdgcn.rcp.f32(float %x)", 10.0, 1, 4),
        (
            "%r = call float @llvm.exp.f32(float %x)",
            0.1f32.exp(),
            3,
            8,
        ),
        (
            "%q = fdiv afn float 1.0, %x\n%r = fmul float %q, 0x3E112E0BE0000000",
            1e-8,
            2,
            12,
        ),
    ] {
        diff(body, "f32", value.to_bits() + allowed_ulps, "").exits(0);
        diff(body, "f32", value.to_bits() + wrong_ulps, "").exits(1);
        diff(body, "f32", (-value).to_bits(), "").exits(1);
    }
}

#[test]
fn a_bound_survives_memory() {
    let body = "%slot = alloca float, addrspace(5)
          %q = fdiv afn float 1.0, %x
          store float %q, ptr addrspace(5) %slot
          %r = load float, ptr addrspace(5) %slot";
    diff(body, "f32", 10f32.to_bits() + 1, "").exits(0);
    diff(body, "f32", 10f32.to_bits() + 50, "").exits(1);
}

#[test]
fn a_value_is_known_to_equal_its_own_magnitude() {
    let body = "%q = fdiv afn float 1.0, %x
          %size = call float @llvm.fabs.f32(float %q)
          %a = bitcast float %q to i32
          %b = bitcast float %size to i32
          %same = icmp eq i32 %a, %b
          %r = select i1 %same, float %q, float 0x7FF8000000000000";
    diff(body, "f32", 10f32.to_bits() + 1, "").exits(0);
    diff(body, "f32", 11f32.to_bits(), "").exits(1);
}

#[test]
fn what_cannot_be_bounded_has_no_verdict() {
    // The quotient may lie on either side of 10.
    let body = "%q = fdiv afn float 1.0, %x
          %less = fcmp olt float %q, 10.0
          %r = select i1 %less, float 1.0, float 5.0";
    diff(body, "f32", 5f32.to_bits(), "").exits(0);
    diff(body, "f32", 1f32.to_bits(), "")
        .exits(3)
        .says("warning[inconclusive]");
    diff(body, "f32", 6f32.to_bits(), "").exits(1);
}

#[test]
fn strict_fp_binds_no_binary_but_ours() {
    diff(OPEN, "f32", 3f32.to_bits(), "--strict-fp").exits(0);
    diff(OPEN, "f32", 3f32.to_bits() + 2, "--strict-fp").exits(0);
    diff(OPEN, "f32", 3f32.to_bits() + 200, "--strict-fp").exits(1);
}

#[test]
fn the_programs_own_fault_is_not_the_compilers() {
    let overrun = "%past = getelementptr float, ptr addrspace(1) %out, i32 1
          %r = load float, ptr addrspace(1) %past";
    let run = diff(overrun, "f32", 7, "").exits(1);
    let run = run
        .says("error[undefined-behaviour]")
        .says("p.ll:3:")
        .says("not a compiler");
    assert!(!run.stderr.contains("wrong-value"), "{run}");
}

#[test]
fn steering_by_poison_is_a_warning_and_leaves_no_verdict_on_a_difference() {
    let body = "%wrapped = add nuw i32 -1, 1
          %p = getelementptr float, ptr addrspace(1) %out, i32 %wrapped
          %r = load float, ptr addrspace(1) %p";
    for (bits, status) in [(0, 0), (1f32.to_bits(), 3)] {
        diff(body, "f32", bits, "")
            .exits(status)
            .says("warning[undefined-behaviour]")
            .says("an address depends on poison");
    }
}

#[test]
fn a_race_in_the_source_leaves_no_verdict_on_a_difference() {
    let ir = "define amdgpu_kernel void @square(ptr addrspace(1) %out, i32 %x) {
          %id = call i32 @llvm.amdgcn.workitem.id.x()
          store i32 %id, ptr addrspace(1) %out
          ret void
        }";
    let launch = launch("{ type = 'u32', count = 2 }, { type = 'u32', value = 7 }");
    let folder = project(ir, &launch.replace("[1]", "[2]"));
    let run = folder.wavestep("diff l.toml --object {}/examples/square.s");
    run.exits(3).says("races with a store").says("p.ll:3:");
}

#[test]
fn a_binary_alone_cannot_be_compared() {
    let run = Folder::new().wavestep("diff {}/examples/square.toml");
    run.exits(2).says("the interpreter needs IR");
}
