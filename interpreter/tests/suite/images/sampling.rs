//! Filters, address modes, levels, cubes, comparisons, gathers and queries.

use super::*;

fn square(sampler: Sampler) -> Bench {
    Bench::new(counting(Dim::D2, [4, 4, 1], 3), sampler)
}

/// Levels of 4, 2 and 1 texels a side, which hold 0, 10 and 20.
fn chain(dim: Dim, layers: u32, sampler: Sampler) -> Bench {
    let level = |(count, value): (u32, f32)| value.to_le_bytes().repeat((count * layers) as usize);
    let bytes = [(16, 0.0), (4, 10.0), (1, 20.0)].map(level).concat();
    Bench::new(texture(dim, [4, 4, layers], 3, FLOAT, Some(bytes)), sampler)
}

const TRILINEAR: Sampler = Sampler {
    blends_levels: Some(true),
    ..LINEAR
};

#[test]
fn a_nearest_sample_is_exact_except_on_a_boundary() {
    let mut bench = square(NEAREST);
    let rows: &[&[f32]] = &[&[0.4, 0.6], &[0.5, 0.1], &[0.0, 1.0]];
    let done = bench.call("sample.lz.2d", rows);
    assert_eq!(done.color(0), [9.0, 0.0, 0.0, 1.0]);
    assert_eq!(done.bound(1), [1.0, 2.0]);
    bench.options.bounding = Bounding::None;
    let done = bench.call("sample.lz.2d", rows);
    assert_eq!(
        [0, 1, 2].map(|it| done.datum(it, 0).open),
        [false, true, false]
    );
}

#[test]
fn a_linear_filter_has_weights_of_eight_bits() {
    // 0.2 × 4 − 0.5 is 76.8 / 256.
    let done = square(LINEAR).call("sample.lz.2d", &[&[0.2, 0.125], &[0.5, 0.5]]);
    assert_eq!(done.reds(), [77.0 / 256.0, 7.5]);
    assert_eq!(done.bound(0).map(|it| (it * 256.0).round()), [76.0, 81.0]);
    let volume = Bench::new(counting(Dim::D3, [2, 2, 2], 1), LINEAR);
    assert_eq!(
        volume.call("sample.lz.3d", &[&[0.5, 0.25, 0.375]]).reds(),
        [1.5]
    );
}

#[test]
fn each_address_mode_folds_its_own_way() {
    use AddressMode::*;
    let rows: &[&[f32]] = &[&[-1.375], &[-0.375], &[1.375]];
    for (mode, nearest, linear) in [
        (Repeat, [2.0, 2.0, 1.0], [2.0, 2.0, 1.0]),
        (Mirror, [2.0, 1.0, 2.0], [2.0, 1.0, 2.0]),
        (Clamp, [0.0, 0.0, 3.0], [0.0, 0.0, 3.0]),
        (Border, [100.0; 3], [100.0; 3]),
        (HalfBorder, [0.0, 0.0, 3.0], [50.0, 50.0, 51.5]),
        (MirrorClamp, [3.0, 1.0, 3.0], [3.0, 1.0, 3.0]),
        (MirrorBorder, [100.0, 1.0, 100.0], [100.0, 1.0, 100.0]),
        (MirrorHalfBorder, [3.0, 1.0, 3.0], [51.5, 1.0, 51.5]),
    ] {
        let [first, second] = [NEAREST, LINEAR].map(|mut sampler| {
            sampler.address_modes[0] = mode;
            Bench::new(counting(Dim::D1, [4, 1, 1], 1), sampler).call("sample.lz.1d", rows)
        });
        assert_eq!(
            [first.exact_reds(), second.reds()],
            [nearest, linear],
            "{mode:?}"
        );
    }
}

#[test]
fn the_level_comes_from_gradients_biases_and_clamps() {
    let bench = chain(Dim::D2, 1, TRILINEAR);
    let quad: &[&[f32]] = &[&[0.0, 0.0], &[0.5, 0.0], &[0.0, 0.25], &[9.0, 9.0]];
    assert_eq!(bench.call("sample.2d", quad).reds(), [10.0; 4]);
    assert_eq!(bench.call("getlod.2d", quad).color(3)[..2], [1.0, 1.0]);
    let rows: &[&[f32]] = &[
        &[0.0, 0.0, 0.0, 1.0, 0.5, 0.5],
        &[0.25, 0.0, 0.0, 0.0, 0.5, 0.5],
    ];
    assert_eq!(bench.call("sample.d.2d", rows).reds(), [20.0, 0.0]);
    assert_eq!(bench.call("sample.cd.2d", rows).reds(), [20.0, 20.0]);
    let clamped: &[&[f32]] = &[&[0.25, 0.0, 0.0, 0.0, 0.5, 0.5, 0.5]];
    assert_eq!(bench.call("sample.d.cl.2d", clamped).reds(), [5.0]);

    let sampler = Sampler {
        bias: 0.25,
        lod_range: [0.5, 1.5],
        ..TRILINEAR
    };
    let rows: &[&[f32]] = &[&[0.5, 0.5, 0.0], &[0.5, 0.5, 0.5], &[0.5, 0.5, 2.0]];
    assert_eq!(
        chain(Dim::D2, 1, sampler).call("sample.l.2d", rows).reds(),
        [5.0, 7.5, 15.0]
    );
}

#[test]
fn the_nearest_level_and_the_choice_of_filter_are_open_at_their_boundaries() {
    let sampler = Sampler {
        blends_levels: Some(false),
        ..NEAREST
    };
    let done =
        chain(Dim::D2, 1, sampler).call("sample.l.2d", &[&[0.1, 0.1, 0.75], &[0.1, 0.1, 1.5]]);
    assert_eq!(done.datum(0, 0), Datum::exact(10f32.to_bits().into()));
    assert_eq!(done.bound(1), [10.0, 20.0]);

    let sampler = Sampler {
        blends_texels: [false, true],
        ..NEAREST
    };
    let rows = [0.0, 0.001, 1.0].map(|lod| [0.1875, 0.05, lod]);
    let done = square(sampler).call("sample.l.2d", &rows.each_ref().map(|it| &it[..]));
    assert_eq!(done.reds(), [0.0, 0.0, 0.25]);
    assert_eq!(done.datum(0, 0), Datum::exact(0));
    assert!(done.bound(1)[0] == 0.0 && done.bound(1)[1] > 0.25);
}

#[test]
fn anisotropy_may_take_a_finer_level() {
    let sampler = Sampler {
        anisotropy: 2,
        ..TRILINEAR
    };
    let done = chain(Dim::D2, 1, sampler).call("sample.d.2d", &[&[1.0, 0.0, 0.0, 0.25, 0.5, 0.5]]);
    assert_eq!(done.bound(0).map(f32::round), [10.0, 20.0]);
}

#[test]
fn offsets_move_texels_and_unnormalized_coordinates_count_them() {
    // Two to the right, and one up.
    let offset = f32::from(0x3f02u16);
    assert_eq!(
        square(NEAREST)
            .call("sample.lz.o.2d", &[&[offset, 0.1, 0.6]])
            .exact_reds(),
        [6.0]
    );
    let body = format!(
        "%r = call <4 x float> @llvm.amdgcn.image.sample.lz.2d(i32 15, float 3.0, float 1.0, {IMAGE},
           <4 x i32> zeroinitializer, i1 true, i32 0, i32 0)"
    );
    assert_eq!(square(NEAREST).run(&body, &[vec![]]).exact_reds(), [7.0]);
}

#[test]
fn gathers_go_counter_clockwise_from_the_lower_left() {
    let mut swizzled = counting(Dim::D2, [4, 4, 1], 1);
    swizzled.select = [5, 0, 4, 4];
    let bench = Bench::new(swizzled, LINEAR);
    let gather = |mask| bench.call_with("gather4.lz.2d", mask, &[&[0.5, 0.5]]);
    assert_eq!(gather(2).color(0), [9.0, 10.0, 6.0, 5.0]);
    assert_eq!(gather(2).exact_reds(), [9.0]);
    assert_eq!(gather(1).color(0), [1.0; 4]);
    assert!(
        gather(3)
            .stop()
            .contains("a mask that does not choose one channel")
    );
}

#[test]
fn a_gather_of_integers_starts_at_the_nearest_texel() {
    let format = (Packing::Channels(&[8]), Number::Uint);
    let bytes = Vec::from_iter(0..16);
    let bench = Bench::new(texture(Dim::D2, [4, 4, 1], 1, format, Some(bytes)), LINEAR);
    let done = bench.call_with("gather4.lz.2d", 1, &[&[0.3, 0.3], &[0.45, 0.45]]);
    for lane in 0..2 {
        let texels = [0, 1, 2, 3].map(|it| done.datum(lane, it));
        assert_eq!(texels, [9, 10, 6, 5].map(Datum::exact));
    }
}

#[test]
fn texels_are_compared_before_they_are_blended() {
    let rows: &[&[f32]] = &[&[5.5, 0.5, 0.5]];
    assert_eq!(square(LINEAR).call("sample.c.lz.2d", rows).reds(), [0.75]);
    assert_eq!(
        square(LINEAR)
            .call_with("gather4.c.lz.2d", 1, rows)
            .color(0),
        [1.0, 1.0, 1.0, 0.0]
    );
    let depth = texture(
        Dim::D2,
        [1; 3],
        1,
        (Packing::Channels(&[16]), Number::Unorm),
        Some(vec![255; 2]),
    );
    let equal = Sampler {
        compare: [false, true, false],
        ..NEAREST
    };
    let done = Bench::new(depth, equal).call("sample.c.lz.2d", &[&[3.0, 0.5, 0.5], &[0.5; 3]]);
    assert_eq!(done.exact_reds(), [1.0, 0.0]);
}

#[test]
fn a_cube_is_filtered_across_its_edges() {
    let bench = Bench::new(counting(Dim::Cube, [2, 2, 12], 1), LINEAR);
    // +X has 0 to 3. Its left edge meets the right of +Z (16 to 19), and its top the right of +Y (8 to 11).
    let rows: &[&[f32]] = &[
        &[1.0, 1.25, 0.0],
        &[1.75, 1.0, 0.0],
        &[1.25, 1.25, 9.0],
        &[1.25, 1.25, 17.0],
    ];
    assert_eq!(
        bench.call("sample.lz.cube", rows).reds(),
        [8.5, 5.0, 28.0, 28.0]
    );
    let corner = bench.call_with("gather4.lz.cube", 1, &[&[1.0, 1.0, 0.0]]);
    assert_eq!(corner.color(0), [17.0, 0.0, 11.0, 28.0 / 3.0]);
    let compared = bench.call_with("gather4.c.lz.cube", 1, &[&[10.0, 1.0, 1.0, 0.0]]);
    assert_eq!(compared.color(0), [1.0, 0.0, 1.0, 0.0]);
    assert!(
        bench
            .call("sample.lz.cube", &[&[1.5, 1.5, 6.0]])
            .datum(0, 0)
            .open
    );
}

#[test]
fn each_pixel_of_a_quad_measures_on_its_own_face() {
    // The second direction is (1, 0, 0.5), which meets the plane of +Z at s = 2.5: two texels on.
    // On its own face, +X, it is one texel from the first.
    let quad: &[&[f32]] = &[
        &[2.0, 1.5, 4.0],
        &[1.25, 1.5, 0.0],
        &[2.0, 1.5, 4.0],
        &[2.0, 1.5, 4.0],
    ];
    assert_eq!(
        chain(Dim::Cube, 6, TRILINEAR)
            .call("sample.cube", quad)
            .reds(),
        [10.0, 0.0, 10.0, 10.0]
    );
}

#[test]
fn a_layer_is_rounded_and_clamped() {
    let bench = Bench::new(counting(Dim::D1Array, [1, 1, 4], 1), NEAREST);
    let rows: &[&[f32]] = &[&[0.5, -3.0], &[0.5, 1.5], &[0.5, 9.0]];
    assert_eq!(
        bench.call("sample.lz.1darray", rows).exact_reds(),
        [0.0, 2.0, 3.0]
    );
    let tie = bench.call("sample.lz.1darray", &[&[0.5, 2.5]]);
    assert!(tie.reds() == [2.0] && tie.datum(0, 0).open);
}

#[test]
fn loads_and_sizes_know_levels_layers_and_samples() {
    let rows: &[&[f32]] = &[
        &[1.0, 1.0, 1.0],
        &[2.0, 0.0, 1.0],
        &[0.0, 0.0, 3.0],
        &[-1.0, 0.0, 0.0],
    ];
    let done = square(NEAREST).call("load.mip.2d", rows);
    assert_eq!(done.exact_reds(), [19.0, 0.0, 0.0, 0.0]);
    assert_eq!(done.color(1), [0.0; 4]);
    let samples = Bench::new(counting(Dim::D2ArrayMsaa, [2, 1, 2], 1), NEAREST);
    let rows: &[&[f32]] = &[&[1.0, 0.0, 1.0, 2.0], &[1.0, 0.0, 0.0, 4.0]];
    assert_eq!(
        samples.call("load.2darraymsaa", rows).exact_reds(),
        [13.0, 0.0]
    );
    assert_eq!(
        samples.call("getresinfo.2darraymsaa", &[&[0.0]]).words[..4],
        [2, 1, 2, 4]
    );
    let cube = chain(Dim::Cube, 12, NEAREST);
    assert_eq!(
        cube.call("getresinfo.cube", &[&[1.0]]).words[..4],
        [2, 2, 12, 3]
    );
}

#[test]
fn each_lane_may_have_its_own_descriptor() {
    let mut bench = square(NEAREST);
    bench
        .textures
        .push(Arc::new(counting(Dim::D2Array, [2, 2, 2], 1)));
    let body = format!(
        "%key = insertelement {IMAGE}, i32 %i0, i32 0
         %r = call <4 x float> @llvm.amdgcn.image.load.2d(i32 15, i32 1, i32 1, <8 x i32> %key, i32 0, i32 0)"
    );
    assert_eq!(
        bench.run(&body, &[vec![1], vec![0], vec![1]]).exact_reds(),
        [3.0, 5.0, 3.0]
    );
    assert_eq!(
        bench.run(&body, &[vec![2]]).stop(),
        "undefined: no texture is bound with this descriptor"
    );
    assert!(
        bench
            .run(&body.replace("i32 0, i32 0)", "i32 1, i32 0)"), &[vec![0]])
            .stop()
            .contains("texfailctrl")
    );
    assert_eq!(
        bench.call("load.3d", &[&[0.0; 3]]).stop(),
        "undefined: the call is for a 3D image, but its descriptor is of a 2D image"
    );
}

#[test]
fn a_border_is_red_green_blue_and_alpha_unless_it_is_swizzled() {
    let sampler = Sampler {
        address_modes: [AddressMode::Border; 3],
        border: [[0.125, 0.25, 0.5, 4.0].map(f32::to_bits); 2],
        ..NEAREST
    };
    let outside = |select| {
        let format = (Packing::Channels(&[8; 4]), Number::Unorm);
        let texture = texture(Dim::D1, [1; 3], 1, format, Some(vec![0; 4]));
        Bench::new(Texture { select, ..texture }, sampler).call("sample.lz.1d", &[&[2.5]])
    };
    let bgra = outside([2, 1, 0, 3]);
    // It is clamped to the format.
    assert_eq!(bgra.color(0), [0.125, 0.25, 0.5, 1.0]);
    assert_eq!(bgra.exact_reds(), [0.125]);
    assert_eq!(outside([3, 3, 1, 4]).bound(0), [0.125, 1.0]);
}
