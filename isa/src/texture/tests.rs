use super::*;
use crate::Chip;

fn texels(name: &str) -> Texels {
    NamedFormat::named(name).unwrap().texels
}

#[test]
fn images_have_mesas_fields() {
    let srgb = texels("rgba8unorm-srgb");
    let image = Image::new(0x12_3456_7800, Shape::D2, [100, 30, 1], srgb, 7, 1);
    let si = [0x1234_5678, 0x24a0_0000, 0x0007_4063, 0x9086_0fac, 0xfe000];
    assert_eq!(image.to_words(Chip::Tahiti)[..5], si);
    let third = image.address + 128 * 30 * 4 + 64 * 15 * 4;
    assert_eq!(image.level(2).address, third);

    let mut cubes = Image::new(0x100, Shape::Cube, [8, 8, 12], texels("bc5-rg-snorm"), 2, 1);
    cubes.layers = [6, 11];
    let evergreen = [
        0x1c_07c3,
        0x1000_4007,
        1,
        0x61,
        0x0688_0005,
        0x16_0061,
        0,
        0x8000_0035,
    ];
    assert_eq!(cubes.to_words(Chip::Cypress), evergreen);
    assert_eq!(cubes.level(1).size, [4, 4, 12]);
    assert_eq!(cubes.level(1).pitches, [1024, 1024]);
}

#[test]
fn every_format_and_shape_reads_back() {
    let shapes = [
        (Shape::D1, [70, 1, 1], 3, 1),
        (Shape::D3, [5, 6, 7], 3, 1),
        (Shape::Cube, [9, 9, 6], 2, 1),
        (Shape::D1Array, [5, 1, 7], 1, 1),
        (Shape::D2ArrayMsaa, [5, 6, 2], 1, 4),
    ];
    for &chip in Chip::REFERENCE {
        for format in NamedFormat::ALL
            .iter()
            .filter(|it| it.texels.exists_on(chip))
        {
            for (shape, size, levels, samples) in shapes {
                let mut image = Image::new(0x4500, shape, size, format.texels, levels, samples);
                image.select = format.select;
                assert_eq!(image.check(chip), Ok(()));
                assert_eq!(
                    Image::from_words(&image.to_words(chip), chip, tiling::Tiles::Refused),
                    Ok(image)
                );
            }
        }
    }
    let on_tahiti = NamedFormat::ALL
        .iter()
        .filter(|it| it.texels.exists_on(Chip::Tahiti));
    assert_eq!(on_tahiti.count(), NamedFormat::ALL.len() - 3);
}

#[test]
fn samplers_have_mesas_fields_and_read_back() {
    let mut sampler = Sampler::new(Wrap::Clamp, Filter::Linear, Some(Filter::Nearest));
    assert_eq!(
        sampler.to_words(Chip::Tahiti),
        [0x92, 0xf0_0000, 0x0450_0000, 0]
    );
    sampler.bias = -1.5;
    sampler.wrap[2] = Wrap::MirrorBorder;
    sampler.compare = [true, true, false];
    sampler.border = Border::Register(0);
    sampler.anisotropy = 8;
    assert_eq!(sampler.to_words(Chip::Cypress)[0], 0x00f6_9fd2);
    for &chip in Chip::REFERENCE {
        assert_eq!(
            Sampler::from_words(&sampler.to_words(chip), chip),
            Ok(sampler)
        );
    }
}

#[test]
fn what_a_chip_lacks_is_named() {
    let lack = |name, size| {
        let image = Image::new(0, Shape::Cube, size, texels(name), 1, 1);
        image.check(Chip::Rv770).unwrap_err().to_string()
    };
    assert_eq!(
        lack("r8unorm", [4, 4, 12]),
        "a cube array, which rv770 lacks"
    );
    assert!(lack("bc7-rgba-unorm", [4, 4, 6]).contains("bc7-rgba-unorm"));
    assert!(lack("r8unorm", [9000, 9000, 6]).contains("8192"));
}

/// The bytes in each of an image's first three levels and in its rows, once `tiling` is in its descriptor.
fn tiled_levels(chip: Chip, name: &str, tiling: impl Fn(&mut [u32; 8])) -> [[u64; 2]; 3] {
    let mut image = Image::new(0, Shape::D2, [100, 100, 1], texels(name), 3, 1);
    image.mip_address = 1 << 20;
    let mut words = image.to_words(chip);
    tiling(&mut words);
    assert!(Image::from_words(&words, chip, tiling::Tiles::Refused).is_err());
    let image = Image::from_words(&words, chip, tiling::Tiles::Flat).unwrap();
    [0, 1, 2].map(|level| {
        [
            image.level(level).end - image.level(level).address,
            image.level(level).pitches[0],
        ]
    })
}

#[test]
fn a_tiled_level_takes_the_room_that_drivers_give_it() {
    // Macro tiles are 64 × 16, and level 2 is too small for one.
    let on_tahiti = tiled_levels(Chip::Tahiti, "rgba8unorm", |words| words[3] += 6 << 20);
    assert_eq!(
        on_tahiti,
        [[512 * 112, 512], [256 * 64, 256], [128 * 32, 128]]
    );
    // Here they are 8 × 64: four banks, each two tiles high.
    let on_cypress = tiled_levels(Chip::Cypress, "r8unorm", |words| {
        words[1] += 3 << 28;
        words[7] |= 1 << 10 | 1 << 16;
    });
    assert_eq!(on_cypress, [[128 * 128, 128], [64 * 64, 64], [32 * 32, 32]]);
    let on_rv770 = tiled_levels(Chip::Rv770, "rgba8unorm", |words| words[0] += 3 << 3);
    assert_eq!(
        on_rv770,
        [[512 * 104, 512], [256 * 64, 256], [128 * 32, 128]]
    );
}

#[test]
fn only_the_signs_of_selected_channels_count() {
    let mut image = Image::new(0, Shape::D2, [4, 4, 1], texels("rgba8sint"), 1, 1);
    for (select, is_read) in [([0, 1, 2, 5], true), ([0, 1, 2, 3], false)] {
        image.select = select;
        let mut words = image.to_words(Chip::Cypress);
        words[4] &= !(3 << 6);
        let read = Image::from_words(&words, Chip::Cypress, tiling::Tiles::Refused);
        assert_eq!(read.ok(), is_read.then_some(image));
    }
}

#[test]
fn a_view_may_start_beyond_its_depth() {
    let mut image = Image::new(0, Shape::D2Array, [4, 4, 1], texels("r8unorm"), 1, 1);
    image.layers = [3, 3];
    let read = Image::from_words(
        &image.to_words(Chip::Tahiti),
        Chip::Tahiti,
        tiling::Tiles::Refused,
    );
    assert_eq!(read.unwrap().layers, [3, 3]);
}

#[test]
fn the_stencil_beside_a_float_has_only_a_byte() {
    const INTEGERS: u32 = 1 << 8;
    let stencil = Texels::of_numbers([X24_8_32_FLOAT, INTEGERS], [1; 4], Chip::Cypress).unwrap();
    assert!(matches!(stencil.packing, Packing::Channels(it) if it.widths == [32, 8, 24]));
}
