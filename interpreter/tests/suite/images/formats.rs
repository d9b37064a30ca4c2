//! What the bits of each format mean, in textures and in buffers.

use super::*;

fn load(format: (Packing, Number), bytes: &[u8]) -> Done {
    let texture = texture(Dim::D2, [1; 3], 1, format, Some(bytes.into()));
    Bench::new(texture, NEAREST).call("load.2d", &[&[0.0, 0.0]])
}

#[test]
fn plain_formats_are_exact() {
    use Number::*;
    use Packing::{Channels, SharedExponent};
    for (format, word, color) in [
        ((RGBA8, Unorm), 0xff33_0100, [0.0, 1.0 / 255.0, 0.2, 1.0]),
        ((RGBA8, Snorm), 0x7f81_8001, [1.0 / 127.0, -1.0, -1.0, 1.0]),
        (
            (Channels(&[5, 6, 5]), Unorm),
            0x083f,
            [1.0, 1.0 / 63.0, 1.0 / 31.0, 1.0],
        ),
        (
            (Channels(&[16, 16]), Float),
            0xc000_3800,
            [0.5, -2.0, 0.0, 1.0],
        ),
        (
            (Channels(&[11, 11, 10]), Float),
            0x3e0 | 0x400 << 11 | 0x1c0 << 22,
            [1.5, 2.0, 0.5, 1.0],
        ),
        (
            (SharedExponent, Float),
            256 | 1 << 9 | 16u32 << 27,
            [1.0, 1.0 / 256.0, 0.0, 1.0],
        ),
    ] {
        let done = load(format, &word.to_le_bytes());
        assert_eq!(
            (done.color(0), done.exact_reds()),
            (color, vec![color[0]]),
            "{format:?}"
        );
    }
    assert_eq!(
        load((Channels(&[8, 8]), Sint), &[0xfe, 3]).words[..4],
        [!1, 3, 0, 1]
    );
}

#[test]
fn srgb_and_blocks_have_bounds() {
    let done = load((RGBA8, Number::Srgb), &[128, 0, 255, 51]);
    assert!((done.color(0)[0] - 0.215_860_5).abs() < 1e-6);
    assert_eq!(done.color(0)[1..], [0.0, 1.0, 0.2]);
    assert_eq!(done.bound(0).map(|it| (it * 1e4).round()), [2140.0, 2177.0]);
    // Two thirds of red, and a third of blue.
    let done = load(
        (Packing::Blocks(1), Number::Unorm),
        &[0, 0xf8, 0x1f, 0, 2, 0, 0, 0],
    );
    assert_eq!(done.color(0), [2.0 / 3.0, 0.0, 1.0 / 3.0, 1.0]);
    assert!(done.bound(0)[0] > 0.62);
    let done = load(
        (Packing::Blocks(4), Number::Snorm),
        &[127, 0x81, 1, 0, 0, 0, 0, 0],
    );
    assert_eq!(done.color(0), [-1.0, 0.0, 0.0, 1.0]);
    assert!(
        load((Packing::Blocks(7), Number::Unorm), &[0; 8])
            .stop()
            .contains("lacks texels")
    );
}

#[test]
fn integers_are_never_blended() {
    let row = texture(
        Dim::D1,
        [2, 1, 1],
        1,
        (Packing::Channels(&[8]), Number::Uint),
        Some(vec![10, 20]),
    );
    let sampler = Sampler {
        address_modes: [AddressMode::Border; 3],
        ..LINEAR
    };
    let done = Bench::new(row, sampler).call("sample.lz.1d", &[&[0.6], &[2.0]]);
    assert_eq!(
        [0, 1].map(|it| done.datum(it, 0)),
        [20, 7].map(Datum::exact)
    );
}

#[test]
fn buffers_store_and_load_packed_formats() {
    let bench = Bench::new(counting(Dim::D1, [1; 3], 1), NEAREST);
    for (data, number, color, word) in [
        (
            6,
            7,
            [1.5, 2.0, 0.5, 1.0],
            0x3e0 | 0x400 << 11 | 0x1c0 << 22,
        ),
        (
            7,
            7,
            [0.5, 2.0, 1.5, 1.0],
            0x1c0 | 0x400 << 10 | 0x3e0 << 21,
        ),
        (8, 0, [1.0, 0.0, 1.0, 0.0], 3 | 0x3ff << 12),
        (9, 1, [1.0, -1.0, 0.0, -1.0], 0x1ff | 0x201 << 10 | 3 << 30),
    ] {
        let fields = 0o7654 | number << 12 | data << 15;
        let element = format!(
            "<4 x i32> <i32 {STORAGE}, i32 {}, i32 2, i32 {fields}>, i32 1, i32 0, i32 0, i32 0",
            4 << 16
        );
        let body = format!(
            "%data = load <4 x float>, ptr addrspace(1) %own
             call void @llvm.amdgcn.struct.buffer.store.format.v4f32(<4 x float> %data, {element})
             %r = call <4 x float> @llvm.amdgcn.struct.buffer.load.format.v4f32({element})"
        );
        let done = bench.run(&body, &[color.map(f32::to_bits).into()]);
        assert_eq!(
            (done.stored(4..8), done.color(0)),
            (Datum::exact(word), color),
            "{data}"
        );
    }
}
