//! gfx6 and gfx7.

use wavestep_isa::Chip::Tahiti;

use crate::Stage::{Kernel, Pixel, Vertex};
use crate::{assert_has, export, listing, output};

const STORE: &str = "call void @llvm.amdgcn.image.store.2d(float %x, i32 1, i32 %n, i32 %m, <8 x i32> %image4, i32 0, i32 0)\n";
const SAMPLE: &str = "%s = call float @llvm.amdgcn.image.sample.2d(i32 1, float %x, float %y, <8 x i32> %image5, <4 x i32> %sampler5, i1 0, i32 0, i32 0)\n";

#[test]
fn a_gather_gives_four_words_and_a_wide_swap_takes_four() {
    let body = "%v = call <4 x float> @llvm.amdgcn.image.gather4.lz.2d(i32 4, float %x, float %y, <8 x i32> %image4, <4 x i32> %sampler4, i1 0, i32 0, i32 0)
        %r = extractelement <4 x float> %v, i32 3";
    let code = listing(Tahiti, Kernel, &(body.to_owned() + &output(Kernel, "%r")));
    assert_has(
        &code,
        &[
            "0x1e000100",
            "image_gather4_lz v[0:3], ",
            "dmask:0x4",
            "buffer_store_dword v3,",
        ],
    );
    let body = "%old = call i64 @llvm.amdgcn.image.atomic.cmpswap.1d(i64 7, i64 9, i32 %n, <8 x i32> %image4, i32 0, i32 0)";
    let code = listing(Tahiti, Kernel, body);
    assert_has(&code, &["image_atomic_cmpswap v[", "dmask:0xf unorm"]);
    assert!(!code.contains("glc"), "{code}");
}

#[test]
fn a_format_starts_at_its_first_channel() {
    let body = "%v = call <4 x float> @llvm.amdgcn.struct.buffer.load.format(<4 x i32> %buffer4, i32 %n, i32 0, i32 0, i32 0)
        %z = extractelement <4 x float> %v, i32 2
        %texel = insertelement <3 x float> undef, float %z, i32 1
        call void @llvm.amdgcn.struct.buffer.store.format(<3 x float> %texel, <4 x i32> %buffer5, i32 %n, i32 0, i32 0, i32 0)
        call void @llvm.amdgcn.raw.buffer.store.format(float %z, <4 x i32> %buffer5, i32 %n, i32 0, i32 0)";
    let code = listing(Tahiti, Kernel, body);
    assert_has(
        &code,
        &[
            "buffer_load_format_xyz ",
            "buffer_store_format_xyz ",
            "idxen",
            "buffer_store_format_x ",
        ],
    );
    assert!(!code.contains("offset:"), "{code}");
}

#[test]
fn a_load_stays_after_a_store_which_holds_its_data() {
    let load = |name| {
        format!(
            "%{name} = call float @llvm.amdgcn.image.load.2d(i32 1, i32 %n, i32 %m, <8 x i32> %image4, i32 0, i32 1)\n"
        )
    };
    let store = STORE.replace("%x", "%a");
    let body = load("a")
        + &store
        + &load("b").replace("i32 1, i32 %n", "i32 15, i32 %n")
        + &output(Kernel, "%b");
    assert_has(
        &listing(Tahiti, Kernel, &body),
        &[
            "image_load",
            "glc",
            "vmcnt(0)",
            "image_store",
            "expcnt(0)",
            "image_load",
        ],
    );
}

#[test]
fn helper_lanes_skip_a_store_and_come_back_for_a_sample() {
    let fence = "fence syncscope(\"agent\") acq_rel\n";
    let body = format!("{STORE}{fence}{SAMPLE}{}", output(Pixel, "%s"));
    assert_has(
        &listing(Tahiti, Pixel, &body),
        &[
            "s_wqm_b64 exec",
            "s_and_saveexec_b64",
            "image_store",
            "s_mov_b64 exec",
            "buffer_wbinvl1",
            "image_sample",
            "s_mov_b64 exec",
            "exp mrt0",
        ],
    );
}

#[test]
fn a_ballot_sees_helper_lanes_though_their_sample_is_unused() {
    let ballot = "%all = call i64 @llvm.amdgcn.ballot.i64(i1 true)
        %low = trunc i64 %all to i32
        %r = bitcast i32 %low to float";
    let body = ballot.to_owned() + &output(Pixel, "%r");
    assert!(!listing(Tahiti, Pixel, &body).contains("s_wqm_b64"));
    assert!(listing(Tahiti, Pixel, &(SAMPLE.to_owned() + &body)).contains("s_wqm_b64"));
}

#[test]
fn a_descriptor_stays_uniform_after_a_divergent_loop() {
    let body = "br label %loop
        loop:
        %at = getelementptr i8, ptr addrspace(6) %table, i32 64
        %inner = load <8 x i32>, ptr addrspace(6) %at
        %a = call i32 @llvm.amdgcn.image.load.1d.i32(i32 1, i32 %n, <8 x i32> %inner, i32 0, i32 0)
        %again = icmp eq i32 %a, 0
        br i1 %again, label %loop, label %after
        after:
        %outer = load <8 x i32>, ptr addrspace(6) %at
        %b = call float @llvm.amdgcn.image.load.1d.f32(i32 1, i32 %a, <8 x i32> %outer, i32 0, i32 0)";
    let body = body.to_owned() + &output(Vertex, "%b");
    assert_has(
        &listing(Tahiti, Vertex, &body),
        &["image_load", "image_load"],
    );
    let code = listing(wavestep_isa::Chip::Cypress, Vertex, &body);
    assert_has(&code, &["TEX_LD", "RID:1", "TEX_LD", "RID:1"]);
}

#[test]
fn the_last_position_is_done_and_none_is_left_out() {
    let exports = [(12, 15), (13, 0), (14, 3), (32, 1)];
    let body = exports.map(|(target, channels)| export(target, channels, ["%y"; 4]));
    assert_has(
        &listing(Tahiti, Vertex, &body.concat()),
        &[
            "exp pos0 v3,",
            "exp pos1 off",
            "exp pos2 v3, v3, off, off done",
            "exp param0",
        ],
    );
}
