//! `exec`, with a small driver of our own in place of Mesa.

use std::fs;

use wavestep::Chip;
use wavestep::device::assemble;

use crate::submit::{CODE, PACKETS, RESULTS, packet};
use crate::support::{Folder, Run};

/// Adds its group's id and 7 to the dword with that index.
const ADD: &str = "
    v_mov_b32 v0, s4
    v_lshlrev_b32 v1, 2, v0
    buffer_load_dword v2, v1, s[0:3], 0 offen
    s_waitcnt vmcnt(0)
    v_add_i32 v2, vcc, v2, v0
    v_add_i32 v2, vcc, 7, v2
    buffer_store_dword v2, v1, s[0:3], 0 offen
    s_endpgm";

/// Groups 1 to 3 of one work-item each, with a descriptor of the results.
fn dispatch() -> Vec<u32> {
    let set =
        |address: u32, values: &[u32]| packet(0x76, &[&[(address - 0xb000) / 4], values].concat());
    [
        set(0xb810, &[1, 0, 0, 1, 1, 1]),
        set(0xb830, &[CODE >> 8, 0]),
        set(0xb848, &[1 << 6, 1 << 7 | 4 << 1]),
        set(0xb900, &[RESULTS, 0, 16, 0x2_7fac]),
        packet(0x15, &[4, 1, 1, 1]),
    ]
    .concat()
}

fn image(packets: &[u32], code: &str) -> Vec<u32> {
    let mut words = packets.to_vec();
    words.resize((CODE - PACKETS) as usize / 4, 0x8000_0000);
    words.extend(assemble(code, Chip::Tahiti).unwrap());
    words
}

/// A folder with the driver, and the `image` for it.
fn driver(packets: &[u32], code: &str) -> Folder {
    let folder = Folder::new();
    Run::of(&mut folder.command("cc", "{}/tests/drivers/client.c -pthread -o client")).exits(0);
    folder.write("image", bytemuck::cast_slice(&image(packets, code)));
    folder
}

#[test]
fn each_client_of_each_process_has_memory_of_its_own() {
    let folder = driver(&dispatch(), ADD);
    let run = folder
        .wavestep("exec --report r.json -- ./client image all")
        .exits(3);
    assert_eq!(
        run.stdout,
        "0 0: 0 16 18 20\n".repeat(4) + "bad calls: 14 22 13\n"
    );
    run.says("does not support amdgpu's ioctl 0x3f");
    let report: serde_json::Value =
        serde_json::from_slice(&fs::read(folder.path("r.json")).unwrap()).unwrap();
    assert_eq!(report["status"], "unsupported");
    assert_eq!(report["launches"].as_array().unwrap().len(), 8);
    assert_eq!(report["launches"][7]["name"], "dispatch 7");
    assert_eq!(report["launches"][7]["instructions"], 24);
}

#[test]
fn the_status_is_the_programs_unless_that_hides_a_finding() {
    let folder = driver(&dispatch(), &ADD.replace("s_waitcnt vmcnt(0)", ""));
    let run = folder.wavestep("exec -- ./client image").exits(1);
    assert_eq!(
        run.stderr.matches("error[missing-wait]").count(),
        1,
        "{run}"
    );
    run.says("at 0x10 reads v2")
        .says("in compute shader ")
        .says("in dispatch 0 of `./client image`");
    for (script, status) in [("./client image; exit 5", 5), ("kill $$", 143), ("true", 0)] {
        folder
            .write("script", script)
            .wavestep("exec sh script")
            .exits(status);
    }
    folder
        .wavestep("exec ./missing")
        .exits(2)
        .says("cannot run ./missing");
    folder
        .wavestep("exec --report image ./client image")
        .exits(2)
        .says("is an input");
}

#[test]
fn what_cannot_go_on_loses_the_device_and_says_why() {
    let cases = [
        (
            dispatch(),
            "again: s_branch again",
            1,
            "error[budget-exceeded]",
        ),
        (packet(0x1e, &[0; 8]), ADD, 3, "the packet with opcode 0x1e"),
        (
            packet(0x37, &[5 << 8, 0x1000, 0, 1]),
            ADD,
            1,
            "in WRITE_DATA, it writes 4 bytes at 0x1000",
        ),
        (
            packet(0x3f, &[PACKETS, 0, 1 << 20 | 4]),
            ADD,
            1,
            "indirect buffers are chained",
        ),
        (packet(0x3f, &[PACKETS, 0, 4]), ADD, 1, "nest only two deep"),
        (
            [packet(0x69, &[0x2d5, 1 << 5]), packet(0x2d, &[3, 2])].concat(),
            ADD,
            3,
            "a geometry shader (VGT_SHADER_STAGES_EN.GS_EN",
        ),
    ];
    let folder = driver(&[], ADD);
    for (packets, code, status, message) in cases {
        folder.write("image", bytemuck::cast_slice(&image(&packets, code)));
        let run = folder.wavestep("exec --budget 1000 ./client image");
        run.exits(status).says(message).prints("0 125: 0 0 0 0");
    }
}

#[test]
fn a_capture_replays_with_no_driver() {
    let folder = driver(&dispatch(), ADD);
    folder
        .wavestep("exec --timing --capture 1 --out saved ./client image")
        .exits(0)
        .says("2  compute shader");
    folder
        .wavestep("exec --capture 1 --out saved ./client image")
        .exits(2)
        .says("exists already");
    folder
        .wavestep("exec --capture 2 ./client image")
        .exits(2)
        .says("has made only 2");

    folder
        .wavestep("run saved/1/launch.toml --out out")
        .exits(0)
        .prints("dispatch 1: passed (24 instructions)");
    let memory = fs::read(folder.path("out/0/arg0.npy")).unwrap();
    assert_eq!(
        memory[memory.len() - 0x1000..][..16],
        *bytemuck::bytes_of(&[0u32, 16, 18, 20])
    );
    let mut debug = folder.wavestep_command("debug saved/1/launch.toml --wave 1 --batch");
    Run::of(debug.args(["--ex", "step 4", "--ex", "print/u v2 0"]))
        .exits(0)
        .prints("9");
    folder
        .wavestep("diff saved/1/launch.toml")
        .exits(2)
        .says("no source");
}

#[test]
fn it_runs_under_a_cap_on_address_space() {
    let folder = driver(&dispatch(), ADD);
    let wavestep = env!("CARGO_BIN_EXE_wavestep");
    folder.write(
        "capped",
        format!("ulimit -v 4000000 && '{wavestep}' exec --threads 1 ./client image"),
    );
    Run::of(&mut folder.command("sh", "capped"))
        .exits(0)
        .prints("0 16 18 20");
}

#[test]
fn never_written_values_are_followed_on_request() {
    let folder = driver(&dispatch(), &ADD.replace("7, v2", "7, v3"));
    folder.wavestep("exec ./client image").exits(0);
    folder
        .wavestep("exec --check uninitialized ./client image")
        .exits(1)
        .says("error[uninitialized]");
}

#[test]
fn mesa_cannot_fall_back_to_software_unless_the_user_chooses_that() {
    let folder = Folder::new();
    let mut command = folder.wavestep_command("exec printenv GALLIUM_DRIVER");
    assert_eq!(
        Run::of(command.env_remove("GALLIUM_DRIVER")).stdout,
        "none\n"
    );
    assert_eq!(
        Run::of(command.env("GALLIUM_DRIVER", "zink")).stdout,
        "zink\n"
    );
}
