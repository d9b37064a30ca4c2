//! Programs with no launch file.

use std::fs;

use crate::support::{Folder, Run};

fn diff(ir: &str, flags: &str) -> Run {
    Folder::new()
        .write("p.ll", ir)
        .wavestep(format!("diff p.ll {flags}").trim_end())
}

const SHIFT: &str = "define i32 @halve(i32 %x) {\n  %y = lshr i32 %x, 1\n  ret i32 %y\n}\n";

#[test]
fn a_function_is_judged_with_uniform_and_with_divergent_arguments() {
    let run = diff(SHIFT, "")
        .exits(0)
        .prints("halve (uniform): passed")
        .prints("halve (divergent): passed");
    assert_eq!(run.stdout, diff(SHIFT, "--threads 1").stdout);
}

#[test]
fn a_failure_is_saved_once_and_replays() {
    let folder = Folder::new();
    folder.write("p.ll", SHIFT);
    for _ in 0..2 {
        folder
            .wavestep("diff p.ll --inject signed-shift")
            .exits(1)
            .says("the inputs are %x: ");
    }
    assert_eq!(
        fs::read_dir(folder.path("wavestep-failures"))
            .unwrap()
            .count(),
        2
    );
    let replay = "diff wavestep-failures/p.halve.divergent/launch.toml";
    folder.wavestep(replay).exits(1).says("error[wrong-value]");
    folder
        .wavestep("diff .")
        .exits(0)
        .prints("2 entries: 2 passed");
    folder
        .wavestep("reduce p.ll --inject signed-shift -o small.toml")
        .exits(0);
    folder.wavestep("diff small.toml").exits(1);
}

#[test]
fn expect_succeeds_only_on_its_kind() {
    diff(SHIFT, "--inject signed-shift --expect wrong-value").exits(0);
    diff(SHIFT, "--inject signed-shift --expect out-of-bounds").exits(1);
    diff(SHIFT, "--expect wrong-value").exits(1);
    diff(SHIFT, "--expect wrong-valve").exits(2);
}

#[test]
fn a_fault_behind_a_rare_constant_is_found() {
    let ir = "define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %key, i32 %x) {
  %is_key = icmp eq i32 %key, 123456789
  br i1 %is_key, label %rare, label %end
rare:
  %high = or i32 %x, -2147483648
  %y = lshr i32 %high, %x
  store i32 %y, ptr addrspace(1) %out
  br label %end
end:
  ret void
}";
    diff(ir, "").exits(0).prints("2 of 2 branches");
    diff(ir, "--inject signed-shift")
        .exits(1)
        .says("%key: 123456789");
}

#[test]
fn buffers_are_found_through_pointers_in_memory_and_grow_to_their_accesses() {
    let ir =
        "define amdgpu_kernel void @k(ptr addrspace(1) %list, ptr addrspace(1) %out, i32 %index) {
  %next = load ptr addrspace(1), ptr addrspace(1) %list
  %far = getelementptr i32, ptr addrspace(1) %next, i32 100000
  %before = getelementptr i32, ptr addrspace(1) %out, i32 -7
  %own = getelementptr i32, ptr addrspace(1) %far, i32 %index
  %x = load i32, ptr addrspace(1) %own
  store i32 %x, ptr addrspace(1) %before
  ret void
}";
    diff(ir, "").exits(0);
    diff(ir, "--target cypress").exits(0);
}

#[test]
fn a_program_that_is_always_undefined_has_no_verdict() {
    let ir = "define i32 @f(i32 %x) {\n  %zero = sub i32 %x, %x\n  %y = udiv i32 1, %zero\n  ret i32 %y\n}";
    diff(ir, "")
        .exits(3)
        .says("no inputs were found that avoid this");
}

#[test]
fn a_store_that_is_never_reached_is_no_evidence_but_an_empty_kernel_passes() {
    let never = "define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  br i1 false, label %store, label %end
store:
  store i32 1, ptr addrspace(1) %out
  br label %end
end:
  ret void
}";
    diff(never, "").exits(3).prints("the kernel writes nothing");
    diff(crate::IDLE, "").exits(0).prints("nothing to write");
}

#[test]
fn an_amended_entry_says_so_and_still_shows_a_fault() {
    let kernel = |body: &str| {
        format!(
            "@cell = addrspace(3) global i32 undef\ndeclare void @sink(i32) memory(none)
define amdgpu_kernel void @k(i32 %x) {{\n  %y = lshr i32 %x, 1\n  {body}\n  ret void\n}}"
        )
    };
    for (body, change) in [
        ("store i32 %y, ptr addrspace(3) @cell", "as a function"),
        (
            "store i32 %y, ptr addrspace(1) poison",
            "with inputs for its undefined operands",
        ),
        (
            "call void @sink(i32 %y)",
            "with stand-ins for what it only declares",
        ),
    ] {
        diff(&kernel(body), "").exits(0).prints(change);
        diff(&kernel(body), "--inject signed-shift")
            .exits(1)
            .prints(change);
    }
}

#[test]
fn a_folder_ends_with_a_table_and_one_bad_entry_costs_no_other() {
    let folder = Folder::new();
    let refused = |name: &str| {
        format!("define void @{name}() {{\n  call void asm \"s_nop 1\", \"\"()\n  ret void\n}}\n")
    };
    folder
        .write("a.ll", refused("first") + SHIFT)
        .write("b.ll", refused("second"))
        .write("notes.txt", "text");
    let run = folder
        .wavestep("diff .")
        .exits(3)
        .prints("a.ll: halve (uniform): passed");
    run.prints("2 files: 1 have a verdict")
        .prints("6 entries: 2 passed, 4 unsupported");
    let json: serde_json::Value =
        serde_json::from_str(&folder.wavestep("diff . --json").stdout).unwrap();
    assert_eq!(
        json["launches"][2]["made_up"]["amendments"],
        serde_json::json!([])
    );
    assert_eq!(json["launches"][2]["name"], "halve (uniform)");
}

#[test]
fn the_examples_need_no_launch_file() {
    for chip in ["tahiti", "cypress"] {
        let programs = "{}/examples/knot/knot.vert {}/examples/knot/knot.frag {}/examples/scan.wgsl {}/examples/sum.ll";
        Folder::new()
            .wavestep(&format!("diff {programs} --target {chip}"))
            .exits(0);
    }
    Folder::new()
        .wavestep("run {}/examples/saxpy.ll --timing")
        .exits(0)
        .prints("cycles");
}

#[test]
fn where_variables_lie_is_no_fault_of_the_binary() {
    let ir = "define i1 @compares(ptr addrspace(1) %in) {
  %own = alloca i32, addrspace(5)
  %other = load ptr addrspace(5), ptr addrspace(1) %in
  %same = icmp eq ptr addrspace(5) %own, %other
  ret i1 %same
}
define i32 @overruns(i32 %index, i1 %which) {
  %first = alloca [16 x i32], addrspace(5)
  %second = alloca [16 x i32], addrspace(5)
  %a = getelementptr inbounds i32, ptr addrspace(5) %first, i32 %index
  %b = getelementptr inbounds i32, ptr addrspace(5) %second, i32 %index
  %either = select i1 %which, ptr addrspace(5) %a, ptr addrspace(5) %b
  store volatile i32 1, ptr addrspace(5) %either
  ret i32 %index
}";
    let run = diff(ir, "");
    assert!(!run.stdout.contains("failed"), "{run}");
}

#[test]
fn corner_cases_of_floats_pass() {
    let ir = "define half @fract_half(half %x) {
  %y = call half @llvm.amdgcn.fract.f16(half %x)
  ret half %y
}
define double @fract_double(double %x) {
  %y = call double @llvm.amdgcn.fract.f64(double %x)
  ret double %y
}
define float @contracted(float %x, float %y, float %z) {
  %product = fmul contract float %x, %y
  %sum = fadd contract float %product, %z
  ret float %sum
}
define amdgpu_cs float @returns(float inreg %x) {
  %y = call float @llvm.amdgcn.rcp.legacy(float %x)
  ret float %y
}";
    diff(ir, "").exits(0);
}

#[test]
fn a_broken_promise_is_the_programs_fault() {
    let store = "store i32 %y, ptr addrspace(1) %out\n  ret void\n}";
    for (parameters, body, arguments, says) in [
        (
            "ptr addrspace(1) %out, i32 noundef range(i32 0, 8) %x",
            "%y = lshr i32 %x, 1",
            "{ type = \"i32\", count = 1 }, { type = \"i32\", value = -9 }",
            "noundef",
        ),
        (
            "ptr addrspace(1) noalias %out, ptr addrspace(1) %in",
            "%x = load i32, ptr addrspace(1) %in\n  %y = lshr i32 %x, 1",
            "{ buffer = \"both\" }, { buffer = \"both\" }",
            "noalias",
        ),
    ] {
        let ir = format!("define amdgpu_kernel void @k({parameters}) {{\n  {body}\n  {store}");
        let buffers = "buffers = [{ name = \"both\", type = \"i32\", data = [-9] }]\n";
        let folder = crate::project(&ir, &(buffers.to_owned() + &crate::launch(arguments)));
        folder
            .wavestep("diff l.toml --inject signed-shift")
            .exits(3)
            .says(says);
    }
}

#[test]
fn what_shaders_declare_is_made_up() {
    let shaders = [
        // Its textures and attributes must not overlap.
        "@group(0) @binding(0) var<uniform> tint: vec4f;
@group(1) @binding(0) var sky: texture_cube<f32>;
@group(1) @binding(1) var layers: texture_2d_array<f32>;
@group(1) @binding(2) var shadow: texture_depth_2d;
@group(2) @binding(0) var plain: sampler;
@group(2) @binding(1) var comparing: sampler_comparison;
@fragment fn main(@location(1) at: vec3f, @location(2) @interpolate(flat) layer: u32) -> @location(0) vec4f {
  let lit = textureSampleCompare(shadow, comparing, at.xy, at.z);
  return lit * tint * textureSample(sky, plain, at) + textureSample(layers, plain, at.xy, layer);
}",
        // It has no colour.
        "@fragment fn main(@location(0) alpha: f32) { if alpha < 1 { discard; } }",
        // Its loop is longer than the usual budget.
        "@group(0) @binding(0) var<storage, read_write> x: u32;
@compute @workgroup_size(1) fn main() { for (var i = 0u; i < 10000; i++) { x = x * 3 + i; } }",
    ];
    for shader in shaders {
        let folder = Folder::new();
        folder.write("p.wgsl", shader);
        folder.wavestep("diff p.wgsl").exits(0);
        folder.wavestep("diff p.wgsl --target cypress").exits(0);
    }
}

#[test]
fn an_integer_attribute_is_an_index_that_reaches_each_branch() {
    let shader = "@vertex fn main(@location(0) side: u32) -> @builtin(position) vec4f {
  if side == 1 { return vec4f(1); }
  return vec4f(2);
}";
    Folder::new()
        .write("p.wgsl", shader)
        .wavestep("diff p.wgsl")
        .exits(0)
        .prints("2 of 2 branches");
}
