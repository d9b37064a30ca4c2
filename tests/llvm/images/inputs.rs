//! The images' shapes, and a row of operands for each work-item.
//!
//! Where an image is read, a wavefront's quad K + 1 differs from its first quad only in column K.

use fastrand::Rng;
use wavestep_ir::image::Dim;

pub const ITEMS: usize = 192;
/// The columns of a row.
pub const ROW: usize = 15;
pub const LEVELS: u32 = 4;
const SAMPLES: u32 = 4;

/// One word of an address.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Word {
    Offset,
    Bias,
    Reference,
    Level,
    Clamp,
    Gradient(usize),
    Coordinate(usize),
}

impl Word {
    pub fn column(self) -> usize {
        match self {
            Self::Offset => 0,
            Self::Bias => 1,
            Self::Reference => 2,
            Self::Level => 3,
            Self::Clamp => 4,
            Self::Gradient(at) => 5 + at,
            Self::Coordinate(at) => 11 + at,
        }
    }
}

/// Its name in a launch file, and its size. The sides differ, so no axis can pass for another.
fn shape(dim: Dim) -> (&'static str, [u32; 3]) {
    match dim {
        Dim::D1 => ("1d", [256, 1, 1]),
        Dim::D2 | Dim::D2Msaa => ("2d", [32, 16, 1]),
        Dim::D3 => ("3d", [16, 12, 8]),
        Dim::Cube => ("cube-array", [16, 16, 12]),
        Dim::D1Array => ("1d-array", [64, 1, 5]),
        Dim::D2Array | Dim::D2ArrayMsaa => ("2d-array", [16, 8, 3]),
    }
}

/// How many values each coordinate of a load has in a level, or 1 where there is none.
fn limits(dim: Dim, level: u32) -> [u32; 4] {
    let size = shape(dim).1;
    let axes = size[..dim.axes()].iter().map(|it| it >> level);
    let mut limits = (axes.chain(dim.is_layered().then_some(size[2])))
        .chain(dim.is_multisampled().then_some(SAMPLES));
    [(); 4].map(|()| limits.next().unwrap_or(1))
}

fn levels(dim: Dim, most: u32) -> std::ops::Range<u32> {
    0..if dim.is_multisampled() { 1 } else { most }
}

fn texels(dim: Dim, level: u32) -> u32 {
    limits(dim, level).iter().product()
}

pub fn shape_keys(dim: Dim, channels: u32) -> String {
    let (name, size) = shape(dim);
    let samples = if dim.is_multisampled() { SAMPLES } else { 1 };
    let count = channels * levels(dim, LEVELS).map(|it| texels(dim, it)).sum::<u32>();
    format!("dimension = '{name}', size = {size:?}, samples = {samples}, count = {count}")
}

/// `pair` gives a column's usual value and its other one, in a lane of a quad.
fn varied(pair: impl Fn(&mut Rng, Word, usize) -> [u32; 2]) -> Vec<u32> {
    use Word::*;
    let words = ([Offset, Bias, Reference, Level, Clamp].into_iter())
        .chain((0..6).map(Gradient))
        .chain((0..4).map(Coordinate));
    let mut rows = Vec::new();
    for item in 0..ITEMS {
        for (column, word) in words.clone().enumerate() {
            let mut rng = Rng::with_seed((item / 64 * ROW + column) as u64);
            let is_other = item % 64 / 4 == column + 1;
            rows.push(pair(&mut rng, word, item % 4)[usize::from(is_other)]);
        }
    }
    rows
}

/// The usual level of detail is about 1, and each other value takes it past 2 or below 0.5.
pub fn sampled(dim: Dim) -> Vec<u32> {
    let (size, axes) = (shape(dim).1, dim.axes());
    varied(|rng, word, lane| {
        let jitter = rng.f32() / 8.0;
        let own = lane as f32;
        let pair = match word {
            Word::Offset => return [(); 2].map(|()| rng.u32(..) >> lane & 0x3f_3f3f),
            Word::Bias => [jitter, 1.3 + jitter],
            Word::Reference => [0.35, 0.6].map(|it| it + jitter + own / 64.0),
            Word::Level => [0.7, 2.1].map(|it| it + jitter + own / 16.0),
            Word::Clamp => [0.1, 2.6].map(|it| it + jitter),
            Word::Gradient(at) => {
                [1.1, -5.0].map(|it| (it + jitter + own / 8.0) / size[at % axes] as f32)
            }
            Word::Coordinate(axis) if axis < axes => {
                let steps = [0.0, 1.0, 0.6, 1.6][lane] / size[axis] as f32;
                let start = f32::from(dim == Dim::Cube) + jitter;
                [start + 1.3 * steps, start + 0.2 + 5.0 * steps]
            }
            Word::Coordinate(_) if dim == Dim::Cube => [0, 8].map(|it| (it + rng.u32(..6)) as f32),
            Word::Coordinate(_) => [0.7, 1.8].map(|it| it + jitter),
        };
        pair.map(f32::to_bits)
    })
}

/// A quad's last lane may be outside the image.
pub fn loaded(dim: Dim) -> Vec<u32> {
    varied(|rng, word, lane| match word {
        Word::Level => [1, 2 * (lane as u32 % 2)],
        Word::Coordinate(at) => {
            let limit = limits(dim, 1)[at] * if lane == 3 { 3 } else { 1 };
            let usual = rng.u32(..limit) + lane as u32;
            [usual % limit, (usual + 1) % limit]
        }
        _ => [0; 2],
    })
}

/// A texel of its own for each work-item, in the first `most` levels.
pub fn distinct(dim: Dim, most: u32) -> Vec<u32> {
    let in_level = |level| (0..texels(dim, level)).map(move |number| (level, number));
    let mut places = Vec::from_iter(levels(dim, most).flat_map(in_level));
    Rng::with_seed(0).shuffle(&mut places);
    let row = |&(level, mut number): &(u32, u32)| {
        let mut row = [0; ROW];
        row[Word::Level.column()] = level;
        for (at, limit) in limits(dim, level).into_iter().enumerate() {
            row[Word::Coordinate(at).column()] = number % limit;
            number /= limit;
        }
        row
    };
    places[..ITEMS].iter().flat_map(row).collect()
}
