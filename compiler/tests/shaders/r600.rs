//! The R600 family.

use wavestep_isa::Chip::{self, Cayman, Cypress, Rv770};

use crate::Stage::{Kernel, Pixel, Vertex};
use crate::{assert_has, assert_refused, export, listing, output};

/// A sample of slot 5 in a pixel shader, of which only channel x is used.
fn sampled(name: &str, mask: u32, address: &str) -> String {
    format!(
        "%v = call <4 x float> @llvm.amdgcn.image.{name}(i32 {mask}, {address}, <8 x i32> %image5, <4 x i32> %sampler6, i1 0, i32 0, i32 0)
         %r = extractelement <4 x float> %v, i32 0{}",
        output(Pixel, "%r")
    )
}

#[test]
fn operands_take_their_channels() {
    for (name, mask, address, pieces) in [
        (
            "sample.1darray",
            1,
            "float %x, float %y",
            &["TEX_SAMPLE ", ".X0Z0 RID:5 SID:6 CT:NNUN"][..],
        ),
        (
            "sample.c.2d",
            1,
            "float %z, float %x, float %y",
            &["TEX_SAMPLE_C ", ".XY0W "],
        ),
        (
            "sample.c.l.1d",
            1,
            "float %z, float %x, float %w",
            &["TEX_SAMPLE_C_L T", "T1.X0ZW "],
        ),
        (
            "sample.c.l.cube",
            1,
            "float %w, float %x, float %y, float %z, float 0.0",
            &["TEX_SAMPLE_C_LZ ", "T1.XYZW "],
        ),
        // -8 and 7.
        (
            "sample.o.2d",
            1,
            "i32 1848, float %x, float %y",
            &["OFFSET_X:-16 OFFSET_Y:14"],
        ),
        (
            "sample.d.3d",
            1,
            &["float %x"; 9].join(", "),
            &[
                "SET_GRADIENTS_H",
                ".XYZ0",
                "SET_GRADIENTS_V",
                ".XYZ0",
                "TEX_SAMPLE_G ",
            ],
        ),
        (
            "gather4.lz.2d",
            4,
            "float %x, float %y",
            &["TEX_GATHER4 ", "MOD:2"],
        ),
        (
            "gather4.lz.o.2d",
            1,
            "i32 %n, float %x, float %y",
            &["ASHR", "SET_TEXTURE_OFFSETS", ".XY00", "TEX_GATHER4_O "],
        ),
        // The clamped level is the hardware's second.
        (
            "getlod.2d",
            1,
            "float %x, float %y",
            &["TEX_GET_LOD T0.Y___"],
        ),
    ] {
        assert_has(
            &listing(Cypress, Pixel, &sampled(name, mask, address)),
            pieces,
        );
    }
    let far = sampled("sample.o.2d", 1, "i32 8, float %x, float %y");
    assert_refused(Cypress, Pixel, &far, "offsets");
}

#[test]
fn samples_are_counted_apart_and_loaded_by_w() {
    let body = "%count = call i32 @llvm.amdgcn.image.getresinfo.2dmsaa(i32 8, i32 0, <8 x i32> %image5, i32 0, i32 0)
        %r = call float @llvm.amdgcn.image.load.2dmsaa(i32 1, i32 %n, i32 %m, i32 %count, <8 x i32> %image5, i32 0, i32 0)";
    let code = listing(Cypress, Pixel, &(body.to_owned() + &output(Pixel, "%r")));
    assert_has(
        &code,
        &["TEX_GET_NUMBER_OF_SAMPLES", ".___W", "TEX_LD", ".XY0W"],
    );
    assert!(!code.contains("RESINFO"), "{code}");
}

#[test]
fn a_load_waits_for_a_store_and_an_atomic_returns_through_its_buffer() {
    let body = "call void @llvm.amdgcn.raw.buffer.store(<2 x i32> <i32 1, i32 2>, <4 x i32> %buffer4, i32 %n, i32 0, i32 0)
        %a = call i32 @llvm.amdgcn.raw.buffer.load(<4 x i32> %buffer4, i32 24, i32 0, i32 0)
        %b = call i32 @llvm.amdgcn.struct.buffer.atomic.cmpswap(i32 %a, i32 %m, <4 x i32> %buffer5, i32 %n, i32 0, i32 0, i32 0)
        %c = call float @llvm.amdgcn.struct.buffer.load.format(<4 x i32> %buffer5, i32 %b, i32 0, i32 0, i32 0)
        call void @llvm.amdgcn.image.store.1darray(float %c, i32 1, i32 %n, i32 %m, <8 x i32> %image10, i32 0, i32 0)";
    for (chip, stage) in [(Cypress, Kernel), (Cayman, Pixel)] {
        let code = listing(chip, stage, body);
        assert_has(
            &code,
            &[
                "RAT(5)",
                "WAIT_ACK",
                "CMPXCHG_INT_RTN RAT(6)",
                "WAIT_ACK",
                "STORE_TYPED RAT(11)",
            ],
        );
        assert_has(&code, &[", 24, #4", "#160", "#5", "USE_CONST_FIELDS"]);
        assert_eq!(code.contains("VPM"), stage == Pixel, "{code}");
    }
}

#[test]
fn a_kernel_caches_uniforms_beside_its_arguments() {
    let body = "%a = call i32 @llvm.amdgcn.s.buffer.load(<4 x i32> %buffer4, i32 20, i32 0)
        %b = call i32 @llvm.amdgcn.s.buffer.load(<4 x i32> %buffer16, i32 8, i32 0)
        %length = extractelement <4 x i32> %buffer7, i32 2
        %c = add i32 %a, %argument
        %d = xor i32 %b, %length
        %e = sub i32 %c, %d
        store i32 %e, ptr addrspace(1) %out";
    let code = listing(Cypress, Kernel, body);
    for pieces in [
        ["KC0[CB0:", "KC1[CB4:"],
        ["KC0[2].Z", "KC1[1].Y"],
        ["VTX_READ_32", ", 8, #16"],
        ["GET_BUFFER_RESINFO", "#7"],
    ] {
        assert_has(&code, &pieces);
    }
}

#[test]
fn numbers_past_a_limit_are_refused() {
    let sample = sampled("sample.1d", 1, "float %x");
    assert_refused(
        Cypress,
        Pixel,
        &sample.replace("sampler6", "sampler18"),
        "sampler 18",
    );
    assert_refused(
        Cypress,
        Pixel,
        &sample.replace("image5", "image32"),
        "fetch resource 32",
    );
    let store =
        "call void @llvm.amdgcn.raw.buffer.store(i32 0, <4 x i32> %buffer11, i32 0, i32 0, i32 0)";
    assert_refused(Cypress, Kernel, store, "(RAT) 12");
    let word = |slot: u32, index: u32, stage| {
        format!(
            "%word = extractelement <4 x i32> %buffer{slot}, i32 {index}\n %r = bitcast i32 %word to float"
        ) + &output(stage, "%r")
    };
    assert_refused(Cypress, Kernel, &word(3, 2, Kernel), "slot 3");
    assert_refused(Cypress, Kernel, &word(4, 0, Kernel), "reading a descriptor");
    assert_refused(Cypress, Kernel, &word(4, 3, Kernel), "reading a descriptor");
    assert_refused(Rv770, Pixel, &word(4, 2, Pixel), "length");
    let first =
        "%word = call i32 @llvm.amdgcn.readfirstlane(i32 %n)\n %r = bitcast i32 %word to float";
    assert_refused(
        Cypress,
        Pixel,
        &(first.to_owned() + &output(Pixel, "%r")),
        "readfirstlane",
    );
}

#[test]
fn an_instance_indexes_an_attribute() {
    let body = "%a = call float @llvm.amdgcn.struct.buffer.load.format(<4 x i32> %attribute2, i32 %m, i32 0, i32 0, i32 0)".to_owned()
        + &export(12, 1, ["%a"; 4])
        + &export(13, 0, ["undef"; 4])
        + &export(14, 8, ["%y"; 4]);
    let code = listing(Rv770, Vertex, &body);
    assert_has(&code, &["T3.X___", "T0.____", "EXPORT_DONE T0.___W"]);
}

#[test]
fn a_pixel_has_its_sample_and_more_weights() {
    let body =
        "%number = bitcast i32 %ancillary to float\n %covered = bitcast i32 %coverage to float"
            .to_owned()
            + &export(8, 6, ["undef", "%number", "%covered", "undef"]);
    assert_has(&listing(Cypress, Pixel, &body), &["LSHL", "T2.W"]);
    for (weights, register) in [("centroid", "T3.Y"), ("linear_sample", "T4.W")] {
        let body = format!(
            "%i = extractelement <2 x float> %{weights}, i32 0
             %j = extractelement <2 x float> %{weights}, i32 1
             %a = call float @llvm.amdgcn.interp.p1(float %i, i32 0, i32 0, i32 %mask)
             %r = call float @llvm.amdgcn.interp.p2(float %a, float %j, i32 0, i32 0, i32 %mask){}",
            output(Pixel, "%r")
        );
        assert_has(&listing(Cypress, Pixel, &body), &["INTERP_XY", register]);
        assert_refused(Rv770, Pixel, &body, "centroid or sample");
    }
}

#[test]
fn a_direction_is_projected_on_every_chip() {
    let parts = ["id", "sc", "tc", "ma"].map(|part| {
        format!("%{part} = call float @llvm.amdgcn.cube{part}(float %x, float %y, float %z)\n")
    });
    let body = parts.concat() + &export(0, 15, ["%id", "%sc", "%tc", "%ma"]);
    for &chip in Chip::ALL {
        listing(chip, Pixel, &body);
    }
}
