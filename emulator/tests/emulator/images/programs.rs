//! What is particular to one family, or takes more than one instruction.

use wavestep_emulator::texel::{decode, encode};
use wavestep_emulator::{FetchResource, RandomAccessTarget, ShaderState};
use wavestep_isa::Chip;
use wavestep_isa::texture::{NamedFormat, Texels};

use super::code::{Operation, values};
use super::mismatch;
use super::scene::{IMAGE, Program, Scene};
use crate::mode::Mode;

/// `given` is a list such as `1=0.5,0.5`, which fills registers from that number on.
fn program(code: &str, given: &str, items: u32) -> Program {
    let lists = given.split_whitespace().filter_map(|it| it.split_once('='));
    let registers = lists.flat_map(|(first, list)| (first.parse().unwrap()..).zip(values(list)));
    Program {
        code: code.into(),
        registers: registers.collect(),
        items,
    }
}

/// Each case is `scene | code | given | expected`.
fn check(chip: Chip, change: impl Fn(&mut ShaderState), cases: &[&str]) {
    for case in cases {
        let [scene, code, given, expected] = case.split(" | ").collect::<Vec<_>>()[..] else {
            panic!("{case}");
        };
        let store = "s_waitcnt 0; buffer_store_dword v16, v31, s[12:15], 0 offen";
        let program = program(&code.replace("STORE_V16", store), given, 4);
        let scene = Scene::parse(scene);
        for mode in Mode::ALL {
            let run = scene.run_with(&program, chip, mode, &change);
            assert_eq!(mismatch(&scene, &run, expected), None, "{case}, {mode:?}");
        }
    }
}

fn format(name: &str) -> (Texels, [u8; 4]) {
    let format = NamedFormat::named(name).unwrap();
    (format.texels, format.select)
}

#[test]
fn modifiers_of_gfx6() {
    check(
        Chip::Tahiti,
        |_| {},
        &[
            "r32uint 2d 4x4x1 | image_load v16, v[1:2], s[0:7] dmask:1 r128; STORE_V16 | 1=1,2 | 21",
            "r32uint 2d 4x4x1 | image_load v[15:16], v[1:2], s[0:7] dmask:9; STORE_V16 | 1=1,2 | 1",
            "r32uint 2d 4x4x1 | image_load v16, v[1:2], s[0:7] dmask:0; STORE_V16 | 1=1,2 | 0",
            "r32uint 2d 4x4x1 | image_load v[15:16], v[1:2], s[0:7] dmask:1 tfe; STORE_V16 | 1=1,2 16=5 | 5",
            "r32uint 2d 4x4x1 | image_load v16, v[1:2], s[0:7] dmask:1 lwe; STORE_V16 | 1=1,2 | 21",
            "r32uint 2darray 4x4x3 layers=1,2 | image_load v16, v[1:2], s[0:7] dmask:1; STORE_V16 | 1=1,2 | 121",
            "r32uint 2d 4x4x1 levels=2 | image_load_mip v16, v[1:4], s[0:7] dmask:1 da; STORE_V16 | 1=1,1,0,1 | 1011",
            "r32uint 1d 4x1x1 | image_atomic_add v16, v1, s[0:7] dmask:1; STORE_V16 | 1=1 16=5 | 5 mem+4=21",
            "rg16uint 1d 1x1x1 mem+0=-1 | image_store v16, v1, s[0:7] dmask:2 | 1=0 16=5 | mem+0=0x50000",
        ],
    );
}

#[test]
fn only_a_short_descriptor_delays_the_reading_of_a_stores_data() {
    let store = "rgba32uint 1d 1x1x1 | image_store v[16:19], v1, s[0:7] dmask:15";
    let rest = "v_mov_b32 v17, 0 | 1=0 16=1,2,3,4 |";
    check(
        Chip::Bonaire,
        |_| {},
        &[
            &format!("{store}; {rest} mem+0=1,2,3,4"),
            &format!("{store} r128; {rest} finding=missing-wait-state"),
        ],
    );
}

#[test]
fn the_descriptor_says_which_vgprs_are_read() {
    let late =
        "image_load v3, v[5:7], s[0:7] dmask:1; image_load v16, v1, s[0:7] dmask:1; STORE_V16";
    let last = "v_mov_b32 v30, 0; image_get_resinfo v16, v30, s[0:7] dmask:1; \
                image_load v17, v30, s[0:7] dmask:1; STORE_V16";
    // The second turn finds a volume in the descriptor.
    let turns = "s_mov_b32 s16, 0; again:; image_load v16, v1, s[0:7] dmask:1; s_waitcnt 0; \
                 s_add_u32 s3, s3, 0x10000000; s_add_u32 s16, s16, 1; s_cmp_eq_u32 s16, 2; \
                 s_cbranch_scc0 again; STORE_V16";
    check(
        Chip::Tahiti,
        |_| {},
        &[
            &format!("r32uint 2d 2x2x1 | {late} | 1=1,1 5=0,0,0 | 11"),
            &format!("r32uint 3d 2x2x2 | {late} | 1=1,1 5=0,0,0 | finding=missing-wait"),
            &format!("r32uint 2d 2x2x1 | {last} | 1=0 | 2"),
            &format!("r32uint 3d 2x2x2 | {last} | 1=0 | finding=undeclared-register"),
            &format!("r32uint 2d 2x2x1 | {turns} | 1=1,1,1 | 0"),
            &format!("r32uint 2d 2x2x1 | {turns} | 1=1,1,0 | 11"),
        ],
    );
}

#[test]
fn a_sample_races_with_another_wavefronts_store() {
    let code = "image_sample_lz v16, v[1:2], s[0:7], s[8:11] dmask:1; s_waitcnt 0; \
                image_store v16, v[1:2], s[0:7] dmask:1";
    let scene = Scene::parse("r32float 2d 2x2x1");
    let run = scene.run(&program(code, "1=0,0", 128), Chip::Tahiti, Mode::Stepped);
    let findings = &run.outcome.findings;
    assert!(
        findings
            .iter()
            .any(|it| it.kind.name() == "race" && it.pc == 0),
        "{findings:?}"
    );
}

#[test]
fn fetches_of_the_r600_family() {
    check(
        Chip::Cypress,
        |_| {},
        &[
            "r32float 2d 4x4x1 levels=3 trilinear | TEX { TEX_SAMPLE_LZ T3.XYZW, T2.XYZW RID:2 SID:2 LOD_BIAS:8 } | 8=0.1,0.1 | 500.0",
            "r32float 1d 4x1x1 linear | TEX { TEX_SAMPLE_LZ T3.XYZW, T2.XYZW RID:2 SID:2 OFFSET_X:1 } | 8=0.125 | 0.5",
            "r32uint 2d 4x4x1 | TEX { TEX_LD T3.XYZW, T2.XY00 RID:2 OFFSET_X:-2 OFFSET_Y:4 } | 8=2,0 | 21",
            "r32float 2d 4x4x1 levels=3 | TEX {; TEX_KEEP_GRADIENTS T0.____, T4.XYZW; TEX_SAMPLE_G_LB T3.XYZW, T2.XYZW RID:2 SID:2; } | 8=0.1,0.1,0,1.0 16=0.0/0.5,0.0 | 2000.0",
            "r32uint 2dmsaa 2x2x1 samples=4 | TEX { TEX_GET_NUMBER_OF_SAMPLES T3.XYZW, T2.XYZW RID:2 } | 0=0 | 2,2,1,4",
            "r32uint 2dmsaa 2x2x1 samples=4 | TEX { TEX_LD T3.XYZW, T2.XYZW RID:2 MOD:1 } | 0=0 | 0x76543210",
            "r32uint 1d 4x1x1 | ALU {; MOVA_INT * AR.x, 1; SET_CF_IDX0 *; }; TEX { TEX_SAMPLE_LZ T3.XYZW, T2.XYZW RID:1 SID:1 RID_INDEX:IDX0 SID_INDEX:IDX0 } | 8=0.6 | 2",
            "r32uint 1d 4x1x1 | TEX { TEX_SAMPLE_LZ T3.XYZW, T2.XYZW RID:2 SID:1 } | 8=0.6 | finding=out-of-bounds",
            "r32uint 1d 4x1x1 | TEX { TEX_SAMPLE_G T3.XYZW, T2.XYZW RID:2 SID:2 }; MEM_RAT STORE_RAW T3.X, T7.X | 8=0.6 | finding=uninitialized",
        ],
    );
    check(
        Chip::Rv770,
        |_| {},
        &[
            "r32float 2d 4x4x1 linear | TEX { TEX_GET_LERP T3.XYZW, T2.XYZW RID:2 SID:2 } | 8=0.25,0.1875 | 0.5,0.25,0,0",
            "r32float 2d 4x4x1 levels=3 | TEX { TEX_SAMPLE_G_L T3.XYZW, T2.XYZW RID:2 SID:2 } | 8=0.1,0.1,0,1.0 | 1000.0",
        ],
    );
}

#[test]
fn a_drivers_samplers_on_the_r600_family() {
    let sample = "TEX { TEX_SAMPLE_LZ T3.XYZW, T2.XYZW RID:2 SID:2 }";
    check(
        Chip::Rv770,
        |state| {
            state.has_normalized_borders = true;
            state.cubes_have_seams = true;
        },
        &[
            &format!("rgba8uint 2d 2x2x1 wrap=border | {sample} | 8=0.5,2.0 | 255,255,255,255"),
            &format!("rg16sint 2d 2x2x1 wrap=border | {sample} | 8=0.5,2.0 | 32767,32767,0,1"),
            &format!("r32float 2d 2x2x1 wrap=border | {sample} | 8=0.5,2.0 | 9.0"),
            &format!("r32float cube 2x2x6 linear | {sample} | 8=2.0,1.25,0.0 | 1.0"),
        ],
    );
}

#[test]
fn buffers_of_the_r600_family() {
    // Cedar's wavefronts are narrow, but lie as far apart in the return buffer.
    for chip in [Chip::Cypress, Chip::Cedar] {
        check_buffers(chip);
    }
}

fn check_buffers(chip: Chip) {
    let bind = |state: &mut ShaderState| {
        let (address, bytes) = (IMAGE + 4, 12);
        let buffer = |format| RandomAccessTarget::Buffer {
            address,
            bytes,
            format,
        };
        state.targets.push((0, buffer(None)));
        state.targets.push((3, buffer(Some(format("bgra8unorm")))));
        state.targets.push((4, buffer(Some(format("r32uint")))));
        let (texels, select) = format("rg8sint");
        let stride = 2;
        state.fetch_resources.push((
            3,
            FetchResource {
                address,
                bytes,
                stride,
            },
        ));
        state.fetch_formats.push((3, texels, select));
    };
    check(
        chip,
        bind,
        &[
            "r8uint 1d 1x1x1 | MEM_RAT STORE_RAW T3.XY, T2.X | 8=2/3/-1/0x40000000 12=5,6 | mem+12=5",
            "r8uint 1d 1x1x1 | MEM_RAT STORE_TYPED T3.XYZW, T2.X | 8=1 12=5 | mem+8=5",
            "r8uint 1d 1x1x1 | MEM_RAT STORE_TYPED RAT(3) T3.XYZW, T2.X | 8=2/3 12=1.0,0.2,0.0,0.4 | mem+12=0x66ff3300",
            "r8uint 1d 1x1x1 | MEM_RAT STORE_RAW RAT(3) T3.X, T2.X | 8=0 12=1 | finding=unsupported",
            "r8uint 1d 1x1x1 | MEM_RAT STORE_RAW RAT(5) T3.X, T2.X | 8=0 12=1 | finding=out-of-bounds",
            "r32uint 1d 8x1x1 | MEM_RAT ATOMIC_ADD_RTN RAT(4) T3.XYZW, T2.X ACK MARK; WAIT_ACK; TEX { VTX_READ_32 T3.X, T3.Y, 0, #160 } | 8=0/0/2/3 12=5,64/65/66/67 | 1/6/3/0 mem+4=11,2,8",
            "r8uint 1d 1x1x1 mem+4=0x05fe0000 | TEX { VTX_READ_32 T3.YX1W, T2.X, 0, #3 USE_CONST_FIELDS } | 8=1/6 | 5/0,-2/0,1,1",
            "r8uint 1d 1x1x1 | TEX { VTX_READ_32 T3.X, T2.X, 0, #1 USE_CONST_FIELDS } | 8=0 | finding=unsupported",
        ],
    );
}

#[test]
fn texels_are_encoded_as_they_were_decoded() {
    let mut rng = fastrand::Rng::with_seed(3);
    for format in NamedFormat::ALL.iter().filter(|it| it.texels.block() == 1) {
        for _ in 0..200 {
            let mut bytes = [0; 16].map(|_| rng.u8(..));
            let channels = decode(format.texels, &bytes);
            encode(format.texels, channels, &mut bytes);
            let has_nan = channels.iter().any(|&it| f32::from_bits(it).is_nan());
            assert!(
                has_nan || decode(format.texels, &bytes) == channels,
                "{}",
                format.name
            );
        }
    }
}

#[test]
fn any_texels_and_coordinates_can_be_sampled() {
    let mut rng = fastrand::Rng::with_seed(4);
    let shapes = ["1darray 5x1x3", "2d 7x5x1", "3d 5x3x6", "cube 5x5x12"];
    let wraps = ["repeat", "mirror", "mirrorhalfborder", "border"];
    let operations = [
        "sample_c_d_cl_o",
        "sample_b",
        "gather4_l_o",
        "load_mip",
        "get_lod",
    ];
    for format in NamedFormat::ALL
        .iter()
        .filter(|it| it.texels.exists_on(Chip::Tahiti))
    {
        for (shape, wrap) in shapes.into_iter().zip(rng.choose_multiple(wraps, 4)) {
            let options = format!("levels=3 linear trilinear anisotropy=16 wrap={wrap}");
            let mut scene = Scene::parse(&format!("{} {shape} {options}", format.name));
            scene.memory.fill_with(|| rng.u32(..));
            let operation = Operation::parse(operations[rng.usize(..operations.len())]);
            let mut program = operation.program(scene.image.shape, Chip::Tahiti).unwrap();
            let mut value = || match rng.u8(..3) {
                0 => crate::random::edgy(&mut rng),
                _ => (3.0 * rng.f32() - 0.5).to_bits(),
            };
            program.registers = (1..14)
                .map(|at| (at, (0..64).map(|_| value()).collect()))
                .collect();
            program.items = 64;
            let run = scene.run(&program, Chip::Tahiti, Mode::Vector);
            assert_eq!(run.outcome.findings, [], "{} {shape}", format.name);
        }
    }
}
