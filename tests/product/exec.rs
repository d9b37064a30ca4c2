//! `exec` and `[[submit]]`, with a small driver of our own in place of Mesa.

use std::fs;

use wavestep::Chip;
use wavestep::device::assemble;

use crate::support::{Folder, Run};

/// Where `tests/drivers/client.c` has the packets, the code and the results.
const PACKETS: u32 = 0x20_0000;
const CODE: u32 = PACKETS + 0x400;
const RESULTS: u32 = PACKETS + 0x1000;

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

fn packet(opcode: u32, body: &[u32]) -> Vec<u32> {
    [
        &[3 << 30 | (body.len() as u32 - 1) << 16 | opcode << 8],
        body,
    ]
    .concat()
}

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
        "0 0: 0 16 18 20\n".repeat(4) + "bad calls: 14 22\n"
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
        .says("in dispatch 0");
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
fn packets_move_data_and_obey_conditions() {
    let [a, b, c, d] = [0, 4, 8, 12].map(|it| RESULTS + it);
    let write = |address: u32, value: u32| packet(0x37, &[5 << 8, address, 0, value]);
    let mut predicated = write(d, 6);
    predicated[0] |= 1;
    let packets = [
        // Through a register, and then a fill of which one byte is copied.
        packet(0x68, &[1, 0x1234]),
        packet(0x40, &[5 << 8, 0x2001, 0, a, 0]),
        packet(0x41, &[0x0505_0505, 2 << 29, b, 0, 4]),
        packet(0x41, &[a + 1, 0, b + 2, 0, 1]),
        packet(0x22, &[d, 0, 0, 5]),
        write(a, 1),
        packet(0x47, &[40, c, 1 << 29, 8, 0]),
        packet(0x3c, &[0x13, c, 0, 8, u32::MAX, 4]),
        packet(0x20, &[c, 3 << 16]),
        predicated,
    ];
    let words = Vec::from_iter(packets.concat().iter().map(u32::to_string)).join(", ");
    let memory = format!(
        "address = {RESULTS}, type = \"u32\", count = 4, expect = [0x1234, 0x05120505, 8, 0]"
    );
    let folder = Folder::new();
    folder.write(
        "l.toml",
        format!("[[submit]]\npackets = [{words}]\nmemory = [{{ {memory} }}]\n"),
    );
    folder
        .wavestep("run l.toml")
        .exits(0)
        .prints("4 values compared");
}

/// A rectangle in window coordinates, whose pixels take a flat parameter, into a target of 8 × 8 in BGRA.
fn draw() -> (Vec<u32>, Vec<u32>) {
    let shaders = "
        v_and_b32 v1, 1, v0
        v_lshrrev_b32 v2, 1, v0
        v_cvt_f32_u32 v1, v1
        v_cvt_f32_u32 v2, v2
        v_mul_f32 v1, 2.0, v1
        v_mov_b32 v3, 1.0
        exp pos0 v1, v2, v3, v3 done
        exp param0 v3, v3, v3, v3
        s_endpgm";
    let pixel = "
        s_mov_b32 m0, s0
        v_interp_mov_f32 v0, p0, attr0.x
        v_mov_b32 v1, 0
        exp mrt0 v0, v1, v1, v0 done vm
        s_endpgm";
    let mut code = assemble(shaders, Chip::Tahiti).unwrap();
    code.resize(64, 0);
    code.extend(assemble(pixel, Chip::Tahiti).unwrap());
    let context = [
        (0x286cc, 2),
        (0x286d0, 2),
        (0x286d8, 1),
        (0x28714, 9),
        (0x28808, 0xcc << 16 | 1 << 4),
        (0x28810, 1 << 16),
        (0x28be4, 1),
        (0x28c60, RESULTS >> 8),
        (0x28c70, 1 << 11 | 10 << 2),
        (0x28c74, 8),
    ];
    let packets = [
        packet(0x12, &[0]),
        packet(0x68, &[0x256, 17]),
        packet(0x76, &[0x48, CODE >> 8]),
        packet(0x76, &[0x08, (CODE >> 8) + 1]),
        context
            .map(|(address, value): (u32, u32)| packet(0x69, &[(address - 0x28000) / 4, value]))
            .concat(),
        packet(0x2d, &[3, 2]),
    ];
    (packets.concat(), code)
}

fn draw_file(packets: &[u32], code: &[u32]) -> String {
    let mut wanted = [0; 64];
    wanted[..2].fill(0xffff_0000u32);
    format!(
        "[[submit]]\npackets = {packets:?}\nmemory = [{{ address = {CODE}, type = \"u32\", data = {code:?} }}, \
         {{ address = {RESULTS}, type = \"u32\", count = 64, expect = {wanted:?} }}]\n"
    )
}

#[test]
fn registers_make_a_draw() {
    let (packets, code) = draw();
    let folder = Folder::new();
    folder.write("l.toml", draw_file(&packets, &code));
    folder
        .wavestep("run l.toml --out out")
        .exits(0)
        .prints("64 values compared");
    assert!(folder.path("out/0/color0.png").exists());
}

#[test]
fn damaged_packets_end_in_a_verdict() {
    let (packets, code) = draw();
    let mut random = fastrand::Rng::with_seed(1);
    let mut options = wavestep::Options::default();
    options.budget = Some(1000);
    let mut statuses = std::collections::BTreeSet::new();
    for _ in 0..600 {
        let mut damaged = packets.clone();
        let value = random.u32(..) >> random.u32(..32);
        if random.bool() {
            damaged[random.usize(..packets.len())] ^= 1 << random.u32(..32);
        } else {
            let last = packets.len() - 3;
            damaged.splice(last..last, packet(0x69, &[random.u32(..0x330), value]));
        }
        let file = wavestep::LaunchFile::parse("l.toml", &draw_file(&damaged, &code)).unwrap();
        statuses.insert(wavestep::run(&file, &options).unwrap().status());
    }
    assert_eq!(statuses.len(), 3, "{statuses:?}");
}
