//! Places in the driver's copy of a storage image, whose rows have gaps that the launch file's lack.

use wavestep_isa::texture::Image;

use crate::launch::BufferSpec;

/// Says where the byte at `offset` is.
pub(super) fn texel_at(image: &Image, offset: usize) -> Option<String> {
    let address = image.address + offset as u64;
    let (number, level) = (0..=image.levels[1])
        .map(|it| (it, image.level(it)))
        .find(|it| address < it.1.end)?;
    let ([row, slice], within) = (level.pitches, address - level.address);
    let x = within % row / u64::from(image.texels.bytes());
    Some(format!(
        "the first of them is in texel ({x}, {}, {}) of level {number}",
        within % slice / row,
        within / slice
    ))
}

/// How many of the launch file's elements come before element `index` of `spec`.
pub(super) fn packed_index(spec: &BufferSpec, index: usize) -> usize {
    let Some(image) = &spec.image else {
        return index;
    };
    let address = image.address + (index * spec.ty.size()) as u64;
    let bytes_before = |number| {
        let level = image.level(number);
        let [width, height, depth] = level.size.map(u64::from);
        let [row, slice] = level.pitches;
        let within = address.saturating_sub(level.address);
        let row_bytes = width * u64::from(image.texels.bytes());
        let rows = within / slice * height + (within % slice / row).min(height);
        let all = row_bytes * height * depth * u64::from(image.samples);
        all.min(rows * row_bytes + (within % row).min(row_bytes))
    };
    (0..=image.levels[1]).map(bytes_before).sum::<u64>() as usize / spec.ty.size()
}
