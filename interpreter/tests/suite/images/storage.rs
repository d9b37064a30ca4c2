//! Images that live in the job's memory.

use super::*;

fn image(packing: Packing, number: Number) -> Bench {
    Bench::new(
        texture(Dim::D1, [4, 1, 1], 1, (packing, number), None),
        NEAREST,
    )
}

fn words() -> Bench {
    image(Packing::Channels(&[32]), Number::Uint)
}

/// Stores the row's first four words at the lane's own texel.
fn store(bench: &Bench, mask: u32, color: [f32; 4]) -> Done {
    let body = format!(
        "%data = load <4 x float>, ptr addrspace(1) %own
         call void @llvm.amdgcn.image.store.1d(<4 x float> %data, i32 {mask}, i32 %id, {IMAGE}, i32 0, i32 0)
         %r = call <4 x float> @llvm.amdgcn.image.load.1d(i32 15, i32 %id, {IMAGE}, i32 0, i32 0)"
    );
    bench.run(&body, &vec![color.map(f32::to_bits).into(); 5])
}

#[test]
fn a_store_rounds_and_clamps() {
    let done = store(&image(RGBA8, Number::Unorm), 15, [0.2, -1.0, 7.0, f32::NAN]);
    assert_eq!(done.stored(0..4), Datum::exact(0x00ff_0033));
    assert_eq!(done.exact_reds(), [0.2, 0.2, 0.2, 0.2, 0.0]);
    assert_eq!(done.storage[4], 0);
    let done = store(&image(RGBA8, Number::Snorm), 0b1010, [-2.0, 1.0, 1.0, 1.0]);
    assert_eq!(done.stored(0..4), Datum::exact(0x7f00_8100));
    let done = store(
        &image(RGBA8, Number::Sint),
        3,
        [300, -300, 0, 0].map(|it: i32| f32::from_bits(it as u32)),
    );
    assert_eq!(done.stored(0..4), Datum::exact(0x807f));
}

#[test]
fn a_store_undoes_the_selects() {
    let mut bgra = texture(Dim::D1, [4, 1, 1], 1, (RGBA8, Number::Unorm), None);
    bgra.select = [2, 1, 0, 3];
    let done = store(&Bench::new(bgra, NEAREST), 15, [1.0, 0.0, 0.2, 0.0]);
    assert_eq!(
        (done.storage[0], done.color(0)),
        (0x00ff_0033, [1.0, 0.0, 0.2, 0.0])
    );
}

#[test]
fn a_code_in_doubt_is_bounded() {
    let ends = |done: Done, bytes| done.stored(bytes).bound.map(|it| it.ends);
    let color = [10.5 / 255.0, 0.0, 0.0, 0.0];
    assert_eq!(
        ends(store(&image(RGBA8, Number::Unorm), 15, color), 0..1),
        Some([10, 11])
    );
    assert_eq!(
        ends(store(&image(RGBA8, Number::Srgb), 15, [0.25; 4]), 0..1),
        Some([138, 136])
    );
    let halves = image(Packing::Channels(&[16, 16]), Number::Float);
    assert_eq!(
        ends(store(&halves, 15, [-1.0001; 4]), 0..2),
        Some([0xbc01, 0xbc00])
    );
    assert_eq!(
        store(&halves, 15, [1.5; 4]).stored(0..2),
        Datum::exact(0x3e00)
    );
    let packed = store(
        &image(Packing::Channels(&[10, 10, 10, 2]), Number::Unorm),
        1,
        [0.5; 4],
    );
    assert_eq!(
        [0, 1, 2].map(|it| packed.stored(it..it + 1).open),
        [true, true, false]
    );
}

#[test]
fn atomics_keep_track_of_their_order() {
    let atomic = |bench: Bench, call: &str| {
        let body = format!("%old = call {call}, {IMAGE}, i32 0, i32 0)");
        bench.run(&body, &[vec![1], vec![1], vec![4]])
    };
    let done = atomic(
        words(),
        "i32 @llvm.amdgcn.image.atomic.add.1d(i32 5, i32 %i0",
    );
    assert_eq!((done.stored(4..8), done.storage[4]), (Datum::exact(10), 0));
    assert!(
        atomic(
            words(),
            "i32 @llvm.amdgcn.image.atomic.swap.1d(i32 %id, i32 %i0"
        )
        .stored(4..8)
        .open
    );
    let done = atomic(
        words(),
        "i32 @llvm.amdgcn.image.atomic.cmpswap.1d(i32 9, i32 0, i32 %id",
    );
    assert_eq!(done.storage[..4], [9, 9, 9, 0]);
    let wide = "i64 @llvm.amdgcn.image.atomic.sub.1d(i64 1, i32 %i0";
    let done = atomic(image(Packing::Channels(&[32, 32]), Number::Uint), wide);
    assert_eq!(done.storage[2..4], [!1, !0]);
    assert_eq!(
        atomic(words(), wide).stop(),
        "undefined: an atomic of 64 bits is used on texels of 32"
    );
}

fn store_id() -> String {
    format!(
        "%value = bitcast i32 %id to float
         call void @llvm.amdgcn.image.store.1d(float %value, i32 1, i32 0, {IMAGE}, i32 0, i32 0)"
    )
}

#[test]
fn an_open_branch_opens_the_image_alone() {
    let body = format!(
        "%sine = call float @llvm.sin.f32(float 0.0)  %is_above = fcmp ogt float %sine, 0.0
         br i1 %is_above, label %then, label %end
         then: {} br label %end
         end:",
        store_id()
    );
    let done = words().run(&body, &[vec![]]);
    assert!(done.stored(0..4).open && !done.datum(0, 0).open);
}

#[test]
fn stores_race_and_textures_take_none() {
    let mut bench = words();
    bench.options.find_races = true;
    assert!(
        bench
            .run(&store_id(), &[vec![], vec![]])
            .stop()
            .contains("of the image races with a store")
    );
    let bench = Bench::new(counting(Dim::D1, [1; 3], 1), NEAREST);
    assert!(
        bench
            .run(&store_id(), &[vec![]])
            .stop()
            .contains("not a storage image")
    );
}
