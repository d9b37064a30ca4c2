//! Textures from KTX2 and DDS files.

use crate::scenes::{folder, passes_on};
use crate::support::Folder;
use wavestep::Chip;

/// A cube of 2 × 2 bytes with two levels. Face F holds 10 F + 1, and then 10 F + 2.
fn face(number: u8, level: usize) -> Vec<u8> {
    vec![10 * number + 1 + level as u8; 4 >> (2 * level)]
}

fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|it| it.to_le_bytes()).collect()
}

/// It has its levels from the smallest up. With `zstd`, each is a frame of one stored block.
fn ktx2(zstd: bool) -> Vec<u8> {
    let [large, small] = [0, 1].map(|level| {
        let texels = Vec::from_iter((0..6).flat_map(|it| face(it, level)));
        let length = texels.len() as u8;
        let frame = [0x28, 0xb5, 0x2f, 0xfd, 0x20, length, length << 3 | 1, 0, 0];
        [if zstd { &frame[..] } else { &[] }, &texels].concat()
    });
    let header = [13, 1, 2, 2, 0, 0, 6, 2, 2 * u32::from(zstd)];
    let sections = [128, 4, 0, 0, 0, 0, 0, 0];
    let [first, second] = [&large, &small].map(|it| it.len() as u32);
    let index = [132 + second, 0, first, 0, 24, 0, 132, 0, second, 0, 6, 0];
    let words = bytes(&[&header[..], &sections, &index, &[4]].concat());
    [&b"\xabKTX 20\xbb\r\n\x1a\n"[..], &words, &small, &large].concat()
}

/// It has each face's levels together.
fn dds() -> Vec<u8> {
    let header = [124, 0x82_1007, 2, 2, 0, 1, 2];
    let format = [32, 4, u32::from_le_bytes(*b"DX10"), 0, 0, 0, 0, 0];
    let rest = [0x40_1008, 0xfe00, 0, 0, 0, 62, 3, 4, 1, 0];
    let words = bytes(&[&header[..], &[0; 11], &format, &rest].concat());
    let texels = (0..6).flat_map(|it| [face(it, 0), face(it, 1)].concat());
    [b"DDS ".to_vec(), words, texels.collect()].concat()
}

fn scene(name: &str, contents: &[u8]) -> Folder {
    let folder = folder([
        "layout(binding = 0) uniform usamplerCube t;
         void main() { color = vec4(textureLod(t, vec3(0, 1, 0), 0).x, textureLod(t, vec3(0, 0, -1), 1).x, 0, 0); }",
        &format!(
            "FULL
             textures = [{{ file = '{name}', filter = 'nearest', mip = 'nearest' }}]
             expect = {{ color = [21, 52] }}"
        ),
    ]);
    folder.write(name, contents);
    folder
}

#[test]
fn faces_and_levels_come_in_each_format_s_order() {
    for (name, contents) in [
        ("t.ktx2", ktx2(false)),
        ("t.ktx2", ktx2(true)),
        ("t.DDS", dds()),
    ] {
        passes_on(&scene(name, &contents), &[Chip::Tahiti, Chip::Cypress]);
    }
}

#[test]
fn a_file_that_is_cut_short_is_refused() {
    for (name, contents) in [("t.ktx2", ktx2(true)), ("t.dds", dds())] {
        for length in [0, 30, 100, 130, contents.len() - 1] {
            let run = scene(name, &contents[..length]).wavestep("run l.toml");
            run.exits(2).says("cannot read").says(name);
        }
    }
}

#[test]
fn an_absurd_header_is_refused() {
    // The number of a word, and what it becomes.
    let of_ktx2 = [
        (3, 0, "Basis Universal"),
        (3, 147, "ETC2"),
        (5, u32::MAX, "past the limit"),
        (5, 64, "its level 0 does not have 768 bytes"),
        (7, 2, "a volume has no layers"),
        (8, u32::MAX, "past the limit"),
        (9, 5, "1 or 6 faces"),
        (10, 3, "cannot read"),
        (10, u32::MAX, "cannot read"),
        (11, 3, "supercompression"),
        (22, u32::MAX, "cannot read"),
    ];
    let of_dds = [
        (4, 0, "past the limit"),
        (4, 8192, "fewer than"),
        (6, 2, "a volume has no layers"),
        (7, u32::MAX, "cannot have 4294967295 levels"),
        (32, 6, "R32G32B32_Float"),
        (35, u32::MAX, "past the limit"),
    ];
    for (name, whole, cases) in [
        ("t.ktx2", ktx2(false), &of_ktx2[..]),
        ("t.dds", dds(), &of_dds),
    ] {
        for &(word, value, message) in cases {
            let mut contents = whole.clone();
            contents[4 * word..][..4].copy_from_slice(&value.to_le_bytes());
            scene(name, &contents)
                .wavestep("run l.toml")
                .exits(2)
                .says(message);
        }
    }
}
