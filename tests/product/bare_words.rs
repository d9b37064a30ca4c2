//! Code with no header, and the assembler's commands.

use std::fs;

use crate::support::Folder;

const STORE_V1: &str = "buffer_store_dword v1, v0, s[0:3], 0 idxen\ns_endpgm\n";

/// A launch of four work-items that expects `expect` in the buffer which `s[0:3]` describes.
fn bare(code: &str, expect: &str, registers: &str, more: &str) -> Folder {
    let folder = Folder::new();
    let launch = format!(
        "program = 'p.s'
        [[launch]]
        global = [4]
        args = [
          {{ name = 'out', type = 'u32', count = 4, expect = {expect} }},
          {{ name = 'in', type = 'u32', data = [5, 6, 7] }},
        ]
        registers = {{ s0 = {{ descriptor = 'out', stride = 4 }}, {registers} }}
        {more}"
    );
    folder
        .write("p.s", format!("{code}\n{STORE_V1}"))
        .write("l.toml", launch);
    folder
}

#[test]
fn registers_start_as_the_launch_says() {
    let passes = |code, expect, registers, more| {
        bare(code, expect, registers, more)
            .wavestep("run l.toml")
            .exits(0);
    };
    passes("", "[1, 0xffffffff, 0x3f800000]", "v1 = [1, -1, 1.0]", "");
    passes("v_mov_b32 v1, m0", "[77]", "m0 = 77", "");
    passes(
        "s_load_dword s6, s[4:5], 1\ns_waitcnt lgkmcnt(0)\nv_mov_b32 v1, s6",
        "[7]",
        "s4 = { address = 'in', offset = 4 }",
        "",
    );
    passes(
        "buffer_load_dword v1, v0, s[4:7], 0 idxen\ns_waitcnt vmcnt(0)",
        "[5, 6, 0, 0]",
        "s4 = { descriptor = 'in', stride = 4, records = 2 }",
        "",
    );
    passes(
        "v_lshlrev_b32 v2, 2, v0\nds_write_b32 v2, v0\nds_read_b32 v1, v2\ns_waitcnt lgkmcnt(0)",
        "[0, 1, 2, 3]",
        "m0 = -1",
        "lds = 16",
    );
    passes(
        "buffer_store_dword v0, off, s[4:7], s9\nbuffer_load_dword v1, off, s[4:7], s9\ns_waitcnt vmcnt(0)",
        "[0, 1, 2, 3]",
        "s4 = 'scratch'",
        "scratch = 4",
    );
}

#[test]
fn mistakes_in_registers() {
    for (registers, message) in [
        ("exec = 1", "unknown register `exec`"),
        ("s3 = 1", "gives s3 a second value"),
        ("s103 = { address = 'in' }", "runs past the last SGPR"),
        ("s4 = { address32 = 'in' }", "buffer `in` lies above 4 GiB"),
        ("s4 = { descriptor = 'none' }", "no buffer is named `none`"),
    ] {
        bare("", "[0]", registers, "")
            .wavestep("run l.toml")
            .exits(2)
            .says(message)
            .says("l.toml:8:");
    }
}

#[test]
fn raw_words_assemble_disassemble_and_run() {
    let folder = bare("v_mov_b32_e32 v1, 0x12345", "[0x12345]", "", "");
    for file in ["p.bin", "p.hex"] {
        folder
            .wavestep(&format!("asm p.s --raw -o {file}"))
            .exits(0);
        folder
            .wavestep(&format!("run l.toml --program {file}"))
            .exits(0);
        let listing = folder
            .wavestep(&format!("disasm --raw {file}"))
            .exits(0)
            .stdout;
        let lines: Vec<_> = listing.lines().map(str::trim).collect();
        let source = fs::read_to_string(folder.path("p.s")).unwrap();
        assert_eq!(lines, source.lines().collect::<Vec<_>>());
    }
    assert!(
        fs::read(folder.path("p.bin"))
            .unwrap()
            .ends_with(&[0, 0, 0x81, 0xbf])
    );
    folder
        .write("odd.bin", [0; 5])
        .wavestep("disasm --raw odd.bin")
        .exits(2)
        .says("5 bytes");
    folder
        .write("odd.hex", "bf810000\n bf81")
        .wavestep("disasm --raw odd.hex")
        .exits(2)
        .says("odd.hex:2:2");
}

#[test]
fn an_object_survives_disassembly() {
    let folder = Folder::new();
    folder.wavestep("asm {}/examples/square.s -o a.o").exits(0);
    let listing = folder
        .wavestep("disasm a.o")
        .exits(0)
        .prints("v_mad_u32_u24 v1, v0, v0, s2");
    folder.write("b.s", listing.stdout);
    for program in ["a.o", "b.s"] {
        folder
            .wavestep(&format!(
                "run {{}}/examples/square.toml --program {program}"
            ))
            .exits(0);
    }
}

#[test]
fn an_instruction_that_the_chip_lacks_is_a_finding() {
    let folder = bare(
        "buffer_store_dwordx3 v[1:3], off, s[0:3], 0",
        "['_']",
        "v1 = 1, v2 = 2, v3 = 3",
        "",
    );
    folder
        .wavestep("asm p.s --raw -o p.bin")
        .exits(2)
        .says("p.s:1:");
    folder
        .wavestep("asm p.s --raw -o p.bin --target bonaire")
        .exits(0);
    folder
        .wavestep("run l.toml --program p.bin --target gfx704")
        .exits(0);
    folder
        .wavestep("run l.toml --program p.bin")
        .exits(1)
        .says("error[illegal-instruction]");
}

#[test]
fn the_padding_of_a_vector_of_three_need_not_be_written() {
    let store = |opcode: &str, registers: &str| {
        let code = format!("v_mov_b32 v0, 0\n{opcode}, off, s[0:3], 0\ns_endpgm");
        bare(&code, "['_', '_', '_', '_']", registers, "").wavestep("run l.toml")
    };
    store("buffer_store_dwordx4 v[4:7]", "v4 = 1, v5 = 1, v6 = 1").exits(0);
    store("buffer_store_dwordx4 v[4:7]", "v4 = 1, v5 = 1, v7 = 1")
        .exits(1)
        .says("stores v6");
    store("buffer_store_dwordx2 v[4:5]", "v4 = 1")
        .exits(1)
        .says("error[uninitialized]");
}

#[test]
fn opt_in_checks_run_only_on_request() {
    let read = "s_mov_b32 m0, -1\nv_mov_b32 v2, 0\nds_read_b32 v1, v2\ns_waitcnt 0";
    let unwritten = bare(read, "['_']", "", "lds = 4");
    unwritten.wavestep("run l.toml").exits(0);
    unwritten
        .wavestep("run l.toml --check uninitialized")
        .exits(1)
        .says("error[uninitialized]");

    let code = "s_buffer_load_dword s8, s[0:3], 0\nbuffer_store_dword v1, off, s[0:3], 0\ns_waitcnt lgkmcnt(0)";
    let overtaken = bare(code, "[1]", "v1 = 1", "");
    overtaken.wavestep("run l.toml").exits(0);
    overtaken
        .wavestep("run l.toml --check races")
        .exits(1)
        .says("error[race]");
}
