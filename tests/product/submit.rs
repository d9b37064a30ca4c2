//! A launch file's `[[submit]]`: packets and registers, with no driver.

use wavestep::Chip;
use wavestep::device::assemble;

use crate::support::Folder;

/// Where the packets, the code and the results are, here and in `tests/drivers/client.c`.
pub const PACKETS: u32 = 0x20_0000;
pub const CODE: u32 = PACKETS + 0x400;
pub const RESULTS: u32 = PACKETS + 0x1000;

pub fn packet(opcode: u32, body: &[u32]) -> Vec<u32> {
    [
        &[3 << 30 | (body.len() as u32 - 1) << 16 | opcode << 8],
        body,
    ]
    .concat()
}

fn set_context(registers: &[(u32, u32)]) -> Vec<u32> {
    let set = |&(address, value): &(u32, u32)| packet(0x69, &[(address - 0x28000) / 4, value]);
    registers.iter().flat_map(set).collect()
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

/// A rectangle in window coordinates, into a target of 8 × 8 in BGRA. Its pixels take the parameter of
/// its first corner, though the last should provoke.
/// It relies on `CLEAR_STATE` for its count of parameters, its clipping and its pixel centres.
fn si_draw() -> Scene {
    si_draw_exporting("v3")
}

/// With this register as the unused channels of its parameter.
fn si_draw_exporting(unused: &str) -> Scene {
    let vertex = format!(
        "
        v_and_b32 v1, 1, v0
        v_lshrrev_b32 v2, 1, v0
        v_cvt_f32_u32 v1, v1
        v_cvt_f32_u32 v2, v2
        v_mul_f32 v1, 2.0, v1
        v_mov_b32 v3, 1.0
        v_sub_f32 v0, 1.0, v2
        exp pos0 v1, v2, v3, v3 done
        exp param0 v0, {unused}, {unused}, {unused}
        s_endpgm"
    );
    let pixel = "
        s_mov_b32 m0, s0
        v_interp_mov_f32 v0, p0, attr0.x
        v_mov_b32 v1, 0
        exp mrt0 v0, v1, v1, v0 done vm
        s_endpgm";
    let mut code = assemble(&vertex, Chip::Tahiti).unwrap();
    code.resize(64, 0);
    code.extend(assemble(pixel, Chip::Tahiti).unwrap());
    let context = [
        (0x286cc, 2),
        (0x286d0, 2),
        (0x28714, 9),
        (0x28808, 0xcc << 16 | 1 << 4),
        (0x28814, 1 << 19),
        (0x28c60, RESULTS >> 8),
        (0x28c70, 1 << 11 | 10 << 2),
        (0x28c74, 8),
    ];
    let packets = [
        packet(0x12, &[0]),
        packet(0x68, &[0x256, 17]),
        packet(0x76, &[0x48, CODE >> 8]),
        packet(0x76, &[0x08, (CODE >> 8) + 1]),
        set_context(&context),
        packet(0x2d, &[3, 2]),
    ];
    let mut wanted = vec![0; 64];
    wanted[..2].fill(0xffff_0000);
    Scene {
        chip: Chip::Tahiti,
        packets: packets.concat(),
        code,
        wanted,
    }
}

/// The same rectangle on Cypress, in blue. It reaches one of two samples, in a target that was fast-cleared
/// to red, and is then resolved. Memory has the samples, the resolved target and the colour mask.
fn r600_draw() -> Scene {
    let vertex = "
        ALU {
            LSHR * T0.Y, T0.X, 1
            AND_INT * T0.X, T0.X, 1
            UINT_TO_FLT * T0.X, T0.X
            UINT_TO_FLT * T0.Y, T0.Y
            ADD * T0.X, T0.X, T0.X
        }
        EXPORT_DONE T0.XY01, POS 60
        EXPORT_DONE T0.____, PARAM 0
        CF_END";
    let mut code = assemble(vertex, Chip::Cypress).unwrap();
    code.resize(64, 0);
    code.extend(assemble("EXPORT_DONE T0.0011, PIXEL 0\nCF_END", Chip::Cypress).unwrap());
    const RGBA8: u32 = 0x1a << 2;
    let context = [
        (0x28034, 8 << 16 | 8),
        (0x28208, 8 << 16 | 8),
        (0x28244, 8 << 16 | 8),
        (0x2820c, 0xffff),
        (0x28238, 0xf),
        (0x2823c, 0xf),
        (0x2885c, CODE >> 8),
        (0x28860, 1),
        (0x28840, (CODE >> 8) + 1),
        (0x28844, 1),
        (0x28808, 0xcc << 16 | 1 << 4),
        (0x28810, 1 << 16),
        (0x28a48, 1),
        (0x28c04, 1),
        (0x28c08, 1),
        (0x28c3c, 0x0101_0101),
        (0x28c60, RESULTS >> 8),
        (0x28c70, 1 << 17 | RGBA8),
        (0x28c7c, (RESULTS >> 8) + 3),
        (0x28c8c, 0xff00_00ff),
        (0x28c9c, (RESULTS >> 8) + 2),
        (0x28cac, RGBA8),
    ];
    let packets = [
        packet(0x68, &[0x256, 17]),
        set_context(&context),
        packet(0x2d, &[3, 2]),
        set_context(&[(0x28808, 0xcc << 16 | 3 << 4)]),
        packet(0x2d, &[3, 2]),
    ];
    let mut wanted = [vec![0xff00_00ff; 128], vec![0; 64], vec![0xcccc_cccc; 32]].concat();
    wanted[..2].fill(0xffff_0000);
    wanted[128..130].fill(0xff80_0080);
    Scene {
        chip: Chip::Cypress,
        packets: packets.concat(),
        code,
        wanted,
    }
}

#[derive(Clone)]
struct Scene {
    chip: Chip,
    packets: Vec<u32>,
    code: Vec<u32>,
    /// The results.
    wanted: Vec<u32>,
}

impl Scene {
    fn file(&self) -> String {
        let Self {
            chip,
            packets,
            code,
            wanted,
        } = self;
        let count = wanted.len();
        format!(
            "target = \"{chip}\"\n[[submit]]\npackets = {packets:?}\n\
             memory = [{{ address = {CODE}, type = \"u32\", data = {code:?} }}, \
             {{ address = {RESULTS}, type = \"u32\", count = {count}, expect = {wanted:?} }}]\n"
        )
    }
}

#[test]
fn registers_make_a_draw() {
    for scene in [si_draw(), r600_draw()] {
        let folder = Folder::new();
        folder.write("l.toml", scene.file());
        folder
            .wavestep("run l.toml --out out")
            .exits(0)
            .prints(&format!("{} values compared", scene.wanted.len()));
        assert!(folder.path("out/0/color0.png").exists());
    }
}

#[test]
fn an_undeclared_register_may_stand_for_an_undefined_export() {
    let folder = Folder::new();
    folder.write("l.toml", si_draw_exporting("v128").file());
    folder.wavestep("run l.toml").exits(0);
    folder
        .wavestep("run l.toml --check uninitialized")
        .exits(1)
        .says("uses v128");
}

#[test]
fn either_switch_keeps_primitives_from_the_rasterizer() {
    for switch in [(0x28810, 1 << 22), (0x28350, 1)] {
        let mut scene = r600_draw();
        let first_draw = scene.packets.len() - 9;
        scene
            .packets
            .splice(first_draw..first_draw, set_context(&[switch]));
        scene.wanted[..2].fill(0xff00_00ff);
        scene.wanted[128..130].fill(0);
        Folder::new()
            .write("l.toml", scene.file())
            .wavestep("run l.toml")
            .exits(0);
    }
}

#[test]
fn queries_leave_out_what_a_driver_hides_from_them() {
    let [samples, statistics] = [0x100, 0x108].map(|it| RESULTS + it);
    let draw = packet(0x2d, &[3, 2]);
    let mut scene = si_draw();
    scene.packets.extend(
        [
            packet(0x46, &[26]),
            set_context(&[(0x28004, 1)]),
            draw.clone(),
            packet(0x46, &[25]),
            draw,
            packet(0x46, &[21, samples, 0]),
            packet(0x46, &[30, statistics, 0]),
        ]
        .concat(),
    );
    let counts = [4, 2, 2, 6, 0, 0, 2, 6, 0, 0, 0].map(|it| [it, 0]);
    scene
        .wanted
        .extend([2, 1 << 31].iter().chain(counts.as_flattened()));
    let folder = Folder::new();
    folder
        .write("l.toml", scene.file())
        .wavestep("run l.toml")
        .exits(0);
}

#[test]
fn damaged_packets_end_in_a_verdict() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut options = wavestep::Options::default();
    options.budget = Some(1000);
    for scene in [si_draw(), r600_draw()] {
        let mut statuses = std::collections::BTreeSet::new();
        for _ in 0..600 {
            let mut damaged = scene.clone();
            let packets = &mut damaged.packets;
            let value = random.u32(..) >> random.u32(..32);
            if random.bool() {
                packets[random.usize(..scene.packets.len())] ^= 1 << random.u32(..32);
            } else {
                let last = packets.len() - 3;
                packets.splice(last..last, packet(0x69, &[random.u32(..0x330), value]));
            }
            let file = wavestep::LaunchFile::parse("l.toml", &damaged.file()).unwrap();
            statuses.insert(wavestep::run(&file, &options).unwrap().status());
        }
        assert_eq!(statuses.len(), 3, "{statuses:?}");
    }
}

#[test]
fn a_submission_has_any_number_of_buffers_that_lie_apart() {
    let file = |step: u32| {
        let buffer = |at| {
            format!(
                "{{ address = {}, type = \"u32\", count = 2 }},\n",
                RESULTS + at * step
            )
        };
        let memory = String::from_iter((0..1000).map(buffer));
        format!("[[submit]]\npackets = [0x80000000]\nmemory = [\n{memory}]\n")
    };
    let folder = Folder::new();
    folder
        .write("l.toml", file(8))
        .wavestep("run l.toml")
        .exits(0);
    folder
        .write("l.toml", file(4))
        .wavestep("run l.toml")
        .exits(2)
        .says("overlaps buffer 0")
        .says("l.toml:5");
}

#[test]
fn a_register_that_is_not_modelled_stops_the_draw() {
    let outlined = (0x28814, 1 << 3 | 1 << 5 | 1 << 8);
    let cases = [
        (17, &[(0x28be0, 4)][..], "more than eight samples"),
        (17, &[(0x28c3c, 0)], "masks of samples that differ"),
        (
            17,
            &[(0x28be0, 1), (0x28a48, 1), (0x28bf8, 0x44)],
            "places differ within a quad",
        ),
        (2, &[(0x28a48, 4)], "a stipple that runs on"),
        (
            5,
            &[outlined, (0x28a84, 1)],
            "outlines or stipples of strips",
        ),
    ];
    let folder = Folder::new();
    for (primitive, registers, message) in cases {
        let mut scene = si_draw();
        let more = [
            packet(0x68, &[0x256, primitive]),
            set_context(registers),
            packet(0x2d, &[3, 2]),
        ];
        scene.packets.extend(more.concat());
        folder
            .write("l.toml", scene.file())
            .wavestep("run l.toml")
            .exits(3)
            .says(message);
    }
}
