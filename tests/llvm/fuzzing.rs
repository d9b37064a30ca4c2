//! `fuzz --llc`, and `reduce` on what it finds.

use crate::support::Folder;
use crate::tool;

#[test]
fn llc_gets_most_generated_programs_right() {
    let run = Folder::new().wavestep("fuzz --seeds 0..20 --llc llc-19 --json");
    let document: serde_json::Value = serde_json::from_str(&run.stdout).unwrap();
    assert_eq!(document["campaigns"][0]["programs"], 20, "{run}");
    assert!(
        document["campaigns"][0]["failed"].as_u64().unwrap() < 10,
        "{run}"
    );
}

#[test]
fn a_reduced_case_is_still_taken_and_miscompiled_by_llc() {
    let folder = Folder::new();
    folder
        .wavestep("reduce {}/tests/reports/sdiv_narrow.toml --llc llc-19 -o small.toml")
        .exits(0);
    tool(&folder, "llc-22 -mcpu=tahiti small.ll -o small.s");
    folder
        .wavestep("diff small.toml --llc llc-19")
        .exits(1)
        .says("wrong-store");
    folder.wavestep("diff small.toml").exits(0);
}

/// llc 22 takes the range for that of the extracted field.
const NEEDS_METADATA: &str =
    "define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i32, ptr addrspace(1) %in, i32 %id
  %small = load i32, ptr addrspace(1) %own, !range !0
  %byte = call i32 @llvm.amdgcn.ubfe.i32(i32 %small, i32 0, i32 8)
  %idle = mul i32 %id, %id
  store i32 %idle, ptr addrspace(1) %own
  store i32 %byte, ptr addrspace(1) %out
  ret void
}
!0 = !{i32 -4, i32 4}
";

#[test]
fn llc_and_reduce_keep_the_metadata_of_a_file_with_no_triple() {
    let folder = Folder::new();
    let launch = "program = 'p.ll'\n[[launch]]\nglobal = [1]\nargs = [{ type = 'u32', count = 1 }, { type = 'i32', data = [-2] }]";
    folder.write("p.ll", NEEDS_METADATA).write("l.toml", launch);
    folder.wavestep("diff l.toml --llc llc-22").exits(1);
    folder
        .wavestep("reduce l.toml --llc llc-22 -o small.toml")
        .exits(0);
    let small = std::fs::read_to_string(folder.path("small.ll")).unwrap();
    assert!(!small.contains("%idle"), "{small}");
    folder.wavestep("diff small.toml --llc llc-22").exits(1);
}
