//! The examples, and the faults that others have shipped.

use wavestep::{Chip, LaunchFile, Options};

use crate::support::{CHIPS, Folder, stems};

fn each_ir_sample(test: impl Fn(&str)) {
    for folder in ["examples", "tests/reports"] {
        for name in stems(folder, "ll") {
            for chip in CHIPS {
                test(&format!("{{}}/{folder}/{name}.toml --target {chip}"));
            }
        }
    }
}

#[test]
fn the_interpreter_gives_the_expected_values() {
    each_ir_sample(|sample| {
        Folder::new()
            .wavestep(&format!("run {sample} --engine interpreter"))
            .exits(0);
    });
}

#[test]
fn our_code_gives_the_expected_values_with_every_check_on() {
    each_ir_sample(|sample| {
        for flags in ["", "-O0", "--max-vgprs 24 --max-sgprs 32"] {
            Folder::new()
                .wavestep(&format!("run {sample} --verify --check all {flags}"))
                .exits(0);
        }
    });
}

#[test]
fn the_engines_agree() {
    each_ir_sample(|sample| {
        Folder::new().wavestep(&format!("diff {sample}")).exits(0);
    });
}

#[test]
fn the_faults_of_other_emulators_are_absent() {
    for name in stems("tests/reports", "s") {
        for chip in CHIPS {
            let line = format!("run {{}}/tests/reports/{name}.toml --target {chip}");
            Folder::new().wavestep(&line).exits(0);
        }
    }
}

#[test]
fn an_assembly_kernel_runs() {
    let run = Folder::new().wavestep("run {}/examples/square.toml");
    run.exits(0)
        .prints("square: passed (10 instructions, 6 values compared)");
}

#[test]
fn acos_binary_gives_its_shaders_result() {
    let run = Folder::new().wavestep("run {}/examples/aco_rotate.toml");
    run.exits(0).prints("768 values compared");
}

#[test]
fn a_missing_wait_is_found_though_the_values_are_right() {
    let run = Folder::new().wavestep("run {}/examples/missing_wait.toml");
    let run = run.exits(1).says("error[missing-wait]").says("vmcnt(0)");
    assert!(!run.stderr.contains("wrong-value"), "{run}");
}

/// Runs `code` on one buffer that s[0:3] describes, with `cure` and then without it.
fn is_found_without(cure: &str, code: &str, check: &str, kind: &str) {
    let folder = Folder::new();
    let launch = "program = 'p.s'
        [[launch]]
        global = [1]
        args = [{ name = 'data', type = 'u32', data = [77, 0] }]
        registers = { s0 = { descriptor = 'data' } }";
    let line = format!("run l.toml --check {check}");
    folder.write("l.toml", launch);
    folder.write("p.s", code).wavestep(&line).exits(0);
    let run = folder.write("p.s", code.replace(cure, "")).wavestep(&line);
    run.exits(1).says(&format!("error[{kind}]"));
}

#[test]
fn a_store_that_overtakes_a_scalar_load_is_found() {
    let code = "s_buffer_load_dword s4, s[0:3], 0
        s_waitcnt lgkmcnt(0) ; before the store
        buffer_store_dword v0, off, s[0:3], 0
        s_waitcnt lgkmcnt(0)
        v_mov_b32 v1, s4
        buffer_store_dword v1, off, s[0:3], 0 offset:4
        s_endpgm";
    is_found_without(
        "s_waitcnt lgkmcnt(0) ; before the store",
        code,
        "races",
        "race",
    );
}

#[test]
fn a_copy_that_is_saved_while_exec_is_zero_is_found() {
    let code = "v_cmp_ne_u32 vcc, v0, v0
        s_and_saveexec_b64 s[4:5], vcc
        s_or_b64 exec, exec, s[4:5] ; before the copy
        v_mov_b32 v1, v0
        s_or_b64 exec, exec, s[4:5]
        buffer_store_dword v1, off, s[0:3], 0
        s_endpgm";
    let cure = "s_or_b64 exec, exec, s[4:5] ; before the copy";
    is_found_without(cure, code, "uninitialized", "uninitialized");
}

#[test]
fn portable_code_gives_the_same_buffers_and_pictures() {
    let results = |name: &str, chip, portable| {
        let mut options = Options::default();
        (options.target, options.portable) = (Some(chip), portable);
        let file = LaunchFile::read(format!("examples/{name}.toml")).unwrap();
        let mut bytes = Vec::new();
        for launch in wavestep::run(&file, &options).unwrap().launches {
            launch
                .buffers()
                .for_each(|(_, it)| bytes.extend(it.bytes()));
            launch
                .pictures()
                .for_each(|(_, it)| it.write_npy(&mut bytes).unwrap());
        }
        assert!(!bytes.is_empty(), "{name} on {chip}");
        bytes
    };
    for name in ["saxpy", "scan", "knot", "march"] {
        for chip in [Chip::Tahiti, Chip::Cypress] {
            assert!(
                results(name, chip, true) == results(name, chip, false),
                "{name} on {chip}"
            );
        }
    }
}
