//! How a launch file says that a texture is sampled.

use wavestep_graphics::Compare;
use wavestep_isa::texture::{Border, Filter, Sampler, Wrap};

use crate::Error;
use crate::data::toml_node::{Node, Table};
use crate::diagnostic::counted;
use crate::program::images;

/// WebGPU's names.
pub(super) const COMPARISONS: [(&str, Compare); 8] = [
    ("less", [true, false, false]),
    ("less-equal", [true, true, false]),
    ("greater", [false, false, true]),
    ("greater-equal", [false, true, true]),
    ("equal", [false, true, false]),
    ("not-equal", [true, false, true]),
    ("always", [true; 3]),
    ("never", [false; 3]),
];

const FILTERS: [(&str, Filter); 2] = [("nearest", Filter::Nearest), ("linear", Filter::Linear)];

const WRAPS: [(&str, Wrap); 8] = [
    ("repeat", Wrap::Repeat),
    ("clamp", Wrap::Clamp),
    ("mirror", Wrap::Mirror),
    ("border", Wrap::Border),
    ("half-border", Wrap::HalfBorder),
    ("mirror-clamp", Wrap::MirrorClamp),
    ("mirror-border", Wrap::MirrorBorder),
    ("mirror-half-border", Wrap::MirrorHalfBorder),
];

const BORDERS: [(&str, Border); 3] = [
    ("transparent-black", Border::TransparentBlack),
    ("opaque-black", Border::OpaqueBlack),
    ("opaque-white", Border::OpaqueWhite),
];

/// Every chip holds a level of detail in steps of this.
const LOD_STEP: f64 = 1.0 / 64.0;

#[derive(Clone, Copy, Debug)]
pub(crate) struct SamplerSpec {
    pub sampler: Sampler,
    /// One that takes the place of the sampler's border.
    pub border_color: Option<[f64; 4]>,
}

/// One value for all, or a list whose last value repeats.
fn each<T: Copy, const N: usize>(
    node: Node<'_>,
    read: impl Fn(Node<'_>) -> Result<T, Error>,
) -> Result<[T; N], Error> {
    let values = node
        .items()?
        .into_iter()
        .map(read)
        .collect::<Result<Vec<_>, _>>()?;
    if !(1..=N).contains(&values.len()) {
        return Err(node.error(format!("expected 1 to {N} values")));
    }
    Ok(std::array::from_fn(|at| values[at.min(values.len() - 1)]))
}

/// A list of just so many numbers that are finite as `f32`.
pub(super) fn numbers<const N: usize>(node: Node<'_>) -> Result<[f64; N], Error> {
    let values = node
        .items()?
        .into_iter()
        .map(Node::float)
        .collect::<Result<Vec<_>, _>>()?;
    let values = values
        .try_into()
        .ok()
        .filter(|it: &[f64; N]| it.iter().all(|&it| (it as f32).is_finite()));
    values.ok_or_else(|| node.error(format!("expected {}", counted(N, "finite number"))))
}

fn level_of_detail(node: Node<'_>, least: f64) -> Result<f32, Error> {
    let [value] = numbers(node)?;
    Ok(((value.clamp(least, 15.0) / LOD_STEP).round() * LOD_STEP) as f32)
}

/// The keys of a kernel's sampler.
pub(super) const ARGUMENT_KEYS: [&str; 3] = ["filter", "wrap", "normalized"];

/// A kernel's sampler, as OpenCL's flags.
pub(super) fn read_flags(entry: &Table<'_>) -> Result<u32, Error> {
    entry.allow("a kernel's sampler", &ARGUMENT_KEYS)?;
    let is_normalized = entry.optional("normalized", Node::boolean)?.unwrap_or(true);
    let filter = entry.optional("filter", |node| node.choice(&FILTERS))?;
    let wrap = entry.optional("wrap", |node| node.choice(&WRAPS))?;
    let usual = if is_normalized {
        Wrap::Repeat
    } else {
        Wrap::Clamp
    };
    let wanted = (filter.unwrap_or(Filter::Linear), wrap.unwrap_or(usual));
    let sampler = images::samplers().find(|it| (it.filter, it.wrap) == wanted);
    sampler
        .and_then(|it| it.flags(is_normalized))
        .ok_or_else(|| {
            entry.error("OpenCL has no such sampler").help(
            "`wrap` is `clamp` or `border`, or with normalized coordinates `repeat` or `mirror`",
        )
        })
}

impl SamplerSpec {
    pub(super) const KEYS: [&str; 9] = [
        "filter",
        "mip",
        "wrap",
        "border",
        "compare",
        "min_lod",
        "max_lod",
        "bias",
        "anisotropy",
    ];

    pub(super) fn read(entry: &Table<'_>) -> Result<Self, Error> {
        let filter = |node: Node<'_>| node.choice(&FILTERS);
        let mut sampler =
            Sampler::new(Wrap::Repeat, Filter::Linear, entry.optional("mip", filter)?);
        sampler.filters = entry
            .optional("filter", |node| each(node, filter))?
            .unwrap_or(sampler.filters);
        sampler.wrap = entry
            .optional("wrap", |node| each(node, |it| it.choice(&WRAPS)))?
            .unwrap_or(sampler.wrap);
        sampler.compare = entry
            .optional("compare", |node| node.choice(&COMPARISONS))?
            .unwrap_or(COMPARISONS[1].1);
        for (level, key) in sampler.levels.iter_mut().zip(["min_lod", "max_lod"]) {
            *level = entry
                .optional(key, |node| level_of_detail(node, 0.0))?
                .unwrap_or(*level);
        }
        if sampler.levels[0] > sampler.levels[1] {
            return Err(entry.error("`min_lod` is above `max_lod`"));
        }
        sampler.bias = entry
            .optional("bias", |node| level_of_detail(node, -15.0))?
            .unwrap_or(0.0);
        if let Some(node) = entry.get("anisotropy") {
            sampler.anisotropy = 1 << node.integer(1..=16u32)?.ilog2();
        }
        let mut border_color = None;
        match entry.get("border") {
            Some(node) if node.as_str().is_some() => sampler.border = node.choice(&BORDERS)?,
            Some(node) => border_color = Some(numbers(node)?),
            None => {}
        }
        Ok(Self {
            sampler,
            border_color,
        })
    }
}
