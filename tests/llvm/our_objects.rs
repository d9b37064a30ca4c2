//! Our backend on what clang writes, and its objects in LLVM's tools.

use wavestep_isa::object::CodeObject;

use crate::support::Folder;
use crate::{amdhsa_ir, each_workload, tool};

#[test]
fn workloads_pass_from_opencl_c_with_any_number_of_registers() {
    each_workload(|folder, name, chip| {
        let launch = format!("{{}}/tests/workloads/{name}.toml --target {chip} --verify");
        folder
            .wavestep(&format!("diff {launch} --check all"))
            .exits(0);
        folder
            .wavestep(&format!("run {launch} --max-vgprs 24 --max-sgprs 32"))
            .exits(0);
    });
}

#[test]
fn workloads_pass_from_unoptimized_ir() {
    each_workload(|folder, name, chip| {
        let launch =
            format!("{{}}/tests/workloads/{name}.toml --target {chip} --verify --options=-O0");
        for flags in [
            "--engine interpreter",
            "",
            "-O0 --max-vgprs 24 --max-sgprs 32",
        ] {
            folder.wavestep(&format!("run {launch} {flags}")).exits(0);
        }
    });
}

#[test]
fn llvm_reads_and_links_our_amdhsa_objects() {
    each_workload(|folder, name, chip| {
        amdhsa_ir(folder, name, chip, 22, 5, "-O2");
        folder
            .wavestep(&format!("compile w.ll --target {chip} -o w.o"))
            .exits(0);
        let listing = tool(folder, "llvm-readelf-19 --all w.o");
        let listing = listing
            .prints("AMDGPU - HSA")
            .prints(&format!("{name}.kd"))
            .prints(".kernarg_segment_size");
        assert_eq!(listing.stderr, "");
        tool(folder, "ld.lld-19 -shared w.o -o w.hsaco");
        folder
            .wavestep(&format!(
                "run {{}}/tests/workloads/{name}.toml --program w.hsaco"
            ))
            .exits(0);
    });
}

#[test]
fn llvm_reads_and_links_our_mesa_objects() {
    let folder = Folder::new();
    folder
        .wavestep("compile {}/tests/workloads/blur.cl -o w.o")
        .exits(0);
    let listing = tool(&folder, "llvm-readelf-19 --all w.o")
        .prints("AMDGPU - MESA3D")
        .prints("gfx600")
        .prints("blur");
    assert_eq!(listing.stderr, "");
    tool(&folder, "ld.lld-19 -shared w.o -o w.hsaco");
    folder
        .wavestep("run {}/tests/workloads/blur.toml --program w.hsaco")
        .exits(0);
}

#[test]
fn bitcode_is_a_program() {
    let folder = Folder::new();
    tool(&folder, "llvm-as-19 {}/examples/saxpy.ll -o a.bc");
    folder
        .wavestep("run {}/examples/saxpy.toml --program a.bc")
        .exits(0);
    folder
        .write("junk.bc", "junk")
        .wavestep("compile junk.bc -S")
        .exits(2)
        .says("failed on junk.bc");
}

#[test]
fn clang_takes_the_launch_files_options_and_reports_its_own_errors() {
    let folder = Folder::new();
    let launch = "program = 'p.cl'\noptions = '-D N=4 -I .'\n[[launch]]\nglobal = [1]\nargs = [{ type = 'i32', expect = [12] }]";
    folder.write("l.toml", launch).write("m.h", "#define M 3");
    folder.write(
        "p.cl",
        "#include <m.h>\nkernel void k(global int *p) { *p = N * M; }",
    );
    folder.wavestep("run l.toml").exits(0);
    folder.write("p.cl", "kernel void k(global int *p) {\n  *p = missing;\n}");
    folder
        .wavestep("run l.toml")
        .exits(2)
        .says("p.cl:2:8")
        .says("undeclared identifier");
}

#[test]
fn our_assembly_means_the_same_to_llvm_mc() {
    let folder = Folder::new();
    let halves = ["2.0", "-0.5", "0xH0001", "0xHFFF0", "3.0"].iter().zip(0..).map(|(half, at)| {
        format!("%sum{at} = fadd half %x, {half}\nstore volatile half %sum{at}, ptr addrspace(1) %out\n")
    });
    let halves = format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %out, half %x) {{\n{}ret void\n}}",
        halves.collect::<String>()
    );
    let generated = (0..60).map(|seed| wavestep::Case::generate(seed, &Default::default()).program);
    for program in generated.chain([halves]) {
        folder.write("p.ll", &program);
        folder.wavestep("compile p.ll -o ours.o").exits(0);
        folder.wavestep("compile p.ll -S -o p.s").exits(0);
        tool(
            &folder,
            "llvm-mc-19 -triple=amdgcn-mesa-mesa3d -mcpu=tahiti -filetype=obj p.s -o theirs.o",
        );
        let [ours, theirs] = ["ours.o", "theirs.o"].map(|it| {
            let object = CodeObject::read(&std::fs::read(folder.path(it)).unwrap()).unwrap();
            let section = &object.sections()[object.kernels()[0].entry.section];
            let mut code = section.data.clone();
            // llvm-mc keeps an addend in the instruction, and we in the relocation.
            for relocation in &section.relocations {
                code[relocation.offset as usize..][..4].fill(0);
            }
            code
        });
        assert!(ours == theirs, "{program}");
    }
}
