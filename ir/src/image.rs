//! The `llvm.amdgcn.image.*` intrinsics. A name is an operation, its options and a shape of image.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::{AtomicOp, Effect};

/// The shape of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dim {
    /// x.
    D1,
    /// x and y.
    D2,
    /// x, y and z.
    D3,
    /// Cubes, or an array of them. A load takes x, y and 6 × the cube + the face. A sample takes
    /// s and t from 1 to 2, and 8 × the cube + the face.
    Cube,
    /// x and the layer.
    D1Array,
    /// x, y and the layer.
    D2Array,
    /// x, y and the sample.
    D2Msaa,
    /// x, y, the layer and the sample.
    D2ArrayMsaa,
}

/// Each with its name, its coordinates, and how many of those are axes within one layer.
const DIMS: [(Dim, &str, usize, usize); 8] = [
    (Dim::D1, "1d", 1, 1),
    (Dim::D2, "2d", 2, 2),
    (Dim::D3, "3d", 3, 3),
    (Dim::Cube, "cube", 3, 2),
    (Dim::D1Array, "1darray", 2, 1),
    (Dim::D2Array, "2darray", 3, 2),
    (Dim::D2Msaa, "2dmsaa", 3, 2),
    (Dim::D2ArrayMsaa, "2darraymsaa", 4, 2),
];

impl Dim {
    /// Every shape.
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        DIMS.iter().map(|it| it.0)
    }

    /// How many numbers name a place in it.
    pub fn coordinates(self) -> usize {
        DIMS[self as usize].2
    }

    /// How many of those are filtered along, and have gradients and offsets.
    pub fn axes(self) -> usize {
        DIMS[self as usize].3
    }

    /// Whether the coordinate after the axes chooses a layer or a face.
    pub fn is_layered(self) -> bool {
        matches!(
            self,
            Self::Cube | Self::D1Array | Self::D2Array | Self::D2ArrayMsaa
        )
    }

    /// Whether the last coordinate chooses a sample.
    pub fn is_multisampled(self) -> bool {
        matches!(self, Self::D2Msaa | Self::D2ArrayMsaa)
    }
}

/// What gives the level of detail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lod {
    /// The coordinates of the quad.
    Implicit,
    /// The same, and a bias.
    Bias,
    /// An operand.
    Level,
    /// It is zero.
    Zero,
    /// Each lane's gradients.
    Gradients,
    /// The gradients of the quad's first lane.
    CoarseGradients,
}

/// The options of a sample or a gather.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sampling {
    /// Whether it gives one channel of each of the four texels that a linear filter would blend.
    /// Of integers it takes those half a texel further on, as the chips do.
    pub gathers: bool,
    /// Whether each texel is compared with a reference.
    pub compares: bool,
    /// What gives the level of detail.
    pub lod: Lod,
    /// Whether an operand is the least level of detail.
    pub clamps: bool,
    /// Whether an operand moves the texels: six signed bits in a byte for each axis.
    pub offsets: bool,
}

impl Sampling {
    /// With no other option.
    pub const fn new(lod: Lod) -> Self {
        Self {
            gathers: false,
            compares: false,
            lod,
            clamps: false,
            offsets: false,
        }
    }

    fn all() -> impl Iterator<Item = Self> {
        use Lod::*;
        let with = |lod| {
            (0..16).map(move |bits| Self {
                gathers: bits & 1 != 0,
                compares: bits & 2 != 0,
                lod,
                clamps: bits & 4 != 0,
                offsets: bits & 8 != 0,
            })
        };
        let exists = |it: &Self| match it.lod {
            Level | Zero => !it.clamps,
            Gradients | CoarseGradients => !it.gathers,
            Implicit | Bias => true,
        };
        [Implicit, Bias, Level, Zero, Gradients, CoarseGradients]
            .into_iter()
            .flat_map(with)
            .filter(exists)
    }
}

/// Each atomic's name. A compare-and-swap has no [`AtomicOp`].
const ATOMICS: [(Option<AtomicOp>, &str); 15] = [
    (Some(AtomicOp::Xchg), "swap"),
    (None, "cmpswap"),
    (Some(AtomicOp::Add), "add"),
    (Some(AtomicOp::Sub), "sub"),
    (Some(AtomicOp::Min), "smin"),
    (Some(AtomicOp::UMin), "umin"),
    (Some(AtomicOp::Max), "smax"),
    (Some(AtomicOp::UMax), "umax"),
    (Some(AtomicOp::And), "and"),
    (Some(AtomicOp::Or), "or"),
    (Some(AtomicOp::Xor), "xor"),
    (Some(AtomicOp::UIncWrap), "inc"),
    (Some(AtomicOp::UDecWrap), "dec"),
    (Some(AtomicOp::FMin), "fmin"),
    (Some(AtomicOp::FMax), "fmax"),
];

/// What is done to an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImageOp {
    /// Reads a texel of the first level. One outside the image is zeros.
    Load,
    /// The same in a level.
    LoadMip,
    /// Writes a texel of the first level, unless it is outside the image.
    Store,
    /// The same in a level.
    StoreMip,
    /// `None` is a compare-and-swap, whose new value comes before the expected one.
    Atomic(Option<AtomicOp>),
    /// Gives a level's width, height and depth, and the number of levels. Layers count in the
    /// channel after the axes, and a cube has six. Samples count in place of levels.
    Size,
    /// Gives the level of detail that a sample would use, and then the same before it is clamped.
    QueryLod,
    /// Filters.
    Sample(Sampling),
}

/// One of the intrinsics.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageCall {
    /// What it does.
    pub op: ImageOp,
    /// What it does that to.
    pub dim: Dim,
}

/// A call's operands, in their order. Each is empty where the call has none.
#[derive(Clone, Copy, Debug)]
pub struct ImageOperands<'a, T> {
    /// What a store or an atomic writes.
    pub data: &'a [T],
    /// A constant with a bit for each channel that is read or written.
    pub mask: &'a [T],
    /// All from the offset to the level, as the hardware takes them.
    pub address: &'a [T],
    /// See [`Sampling::offsets`].
    pub offset: &'a [T],
    /// It is added to the level of detail.
    pub bias: &'a [T],
    /// What texels are compared with.
    pub reference: &'a [T],
    /// Those of each axis across, and then down.
    pub gradients: &'a [T],
    /// See [`Dim`].
    pub coordinates: &'a [T],
    /// The level, the level of detail, or the least that may be.
    pub level: &'a [T],
    /// Its descriptor of eight words.
    pub image: &'a T,
    /// Its descriptor of four words, and a constant that says whether the coordinates count texels.
    pub sampler: &'a [T],
    /// A constant that asks for a report of texels that are not resident.
    pub fault_control: &'a T,
    /// A constant with `glc` and `slc`.
    pub cache_policy: &'a T,
}

static NAMES: LazyLock<FxHashMap<ImageCall, String>> = LazyLock::new(|| {
    let name = |it: ImageCall| {
        format!(
            "llvm.amdgcn.image.{}.{}",
            it.operation(),
            DIMS[it.dim as usize].1
        )
    };
    ImageCall::all().map(|it| (it, name(it))).collect()
});

impl ImageCall {
    /// Every one that LLVM has.
    pub fn all() -> impl Iterator<Item = Self> {
        use ImageOp::*;
        let ops = [Load, LoadMip, Store, StoreMip, Size, QueryLod].into_iter();
        let ops = ops
            .chain(ATOMICS.map(|it| Atomic(it.0)))
            .chain(Sampling::all().map(Sample));
        ops.flat_map(|op| Dim::all().map(move |dim| Self { op, dim }))
            .filter(|it| it.exists())
    }

    /// Whether LLVM has this operation for this shape.
    pub fn exists(self) -> bool {
        match self.op {
            ImageOp::Sample(it) if !Sampling::all().any(|known| known == it) => false,
            ImageOp::Sample(it) if it.gathers => {
                matches!(self.dim, Dim::D2 | Dim::Cube | Dim::D2Array)
            }
            ImageOp::LoadMip | ImageOp::StoreMip | ImageOp::QueryLod | ImageOp::Sample(_) => {
                !self.dim.is_multisampled()
            }
            ImageOp::Atomic(op) => ATOMICS.iter().any(|it| it.0 == op),
            ImageOp::Load | ImageOp::Store | ImageOp::Size => true,
        }
    }

    /// What comes between `llvm.amdgcn.image.` and its shape, such as `sample.c.lz`.
    pub fn operation(self) -> String {
        let sampling = match self.op {
            ImageOp::Load => return "load".into(),
            ImageOp::LoadMip => return "load.mip".into(),
            ImageOp::Store => return "store".into(),
            ImageOp::StoreMip => return "store.mip".into(),
            ImageOp::Size => return "getresinfo".into(),
            ImageOp::QueryLod => return "getlod".into(),
            ImageOp::Atomic(op) => {
                let name = ATOMICS.iter().find(|it| it.0 == op).map_or("", |it| it.1);
                return format!("atomic.{name}");
            }
            ImageOp::Sample(sampling) => sampling,
        };
        let when = |is_on: bool, text| if is_on { text } else { "" };
        [
            if sampling.gathers {
                "gather4"
            } else {
                "sample"
            },
            when(sampling.compares, ".c"),
            ["", ".b", ".l", ".lz", ".d", ".cd"][sampling.lod as usize],
            when(sampling.clamps, ".cl"),
            when(sampling.offsets, ".o"),
        ]
        .concat()
    }

    /// Its name, without the suffixes of an overload.
    pub fn name(self) -> &'static str {
        NAMES.get(&self).map_or("llvm.amdgcn.image", |it| it)
    }

    /// The one with this name.
    pub fn named(name: &str) -> Option<Self> {
        static CALLS: LazyLock<FxHashMap<&str, ImageCall>> =
            LazyLock::new(|| NAMES.iter().map(|(&call, name)| (&**name, call)).collect());
        CALLS.get(name).copied()
    }

    /// Whether it takes a sampler, and floats for its coordinates.
    pub fn is_sampled(self) -> bool {
        matches!(self.op, ImageOp::Sample(_) | ImageOp::QueryLod)
    }

    /// Whether it reads the other lanes of a quad.
    pub fn reads_quad(self) -> bool {
        match self.op {
            ImageOp::Sample(it) => {
                matches!(it.lod, Lod::Implicit | Lod::Bias | Lod::CoarseGradients)
            }
            op => op == ImageOp::QueryLod,
        }
    }

    /// What it does besides giving its result.
    pub fn effect(self) -> Effect {
        match self.op {
            ImageOp::Store | ImageOp::StoreMip | ImageOp::Atomic(_) => Effect::Writes,
            _ if self.reads_quad() => Effect::CrossLane,
            _ => Effect::Reads,
        }
    }

    /// Names each of a call's `args`, unless there are too few or too many.
    pub fn operands<T>(self, args: &[T]) -> Option<ImageOperands<'_, T>> {
        let sampling = match self.op {
            ImageOp::Sample(sampling) => sampling,
            _ => Sampling::new(Lod::Implicit),
        };
        let (data, masks) = match self.op {
            ImageOp::Atomic(op) => (if op.is_some() { 1 } else { 2 }, 0),
            ImageOp::Store | ImageOp::StoreMip => (1, 1),
            _ => (0, 1),
        };
        let has_gradients = matches!(sampling.lod, Lod::Gradients | Lod::CoarseGradients);
        let has_level = matches!(
            self.op,
            ImageOp::LoadMip | ImageOp::StoreMip | ImageOp::Size
        ) || sampling.clamps
            || sampling.lod == Lod::Level;
        let mut rest = args;
        let mut take = |count: usize| rest.split_off(..count);
        let mut operands = ImageOperands {
            data: take(data)?,
            mask: take(masks)?,
            address: &[],
            offset: take(sampling.offsets.into())?,
            bias: take((sampling.lod == Lod::Bias).into())?,
            reference: take(sampling.compares.into())?,
            gradients: take(2 * self.dim.axes() * usize::from(has_gradients))?,
            coordinates: take(self.dim.coordinates() * usize::from(self.op != ImageOp::Size))?,
            level: take(has_level.into())?,
            image: &take(1)?[0],
            sampler: take(2 * usize::from(self.is_sampled()))?,
            fault_control: &take(1)?[0],
            cache_policy: &take(1)?[0],
        };
        operands.address =
            &args[data + masks..args.len() - rest.len() - operands.sampler.len() - 3];
        rest.is_empty().then_some(operands)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_says_what_the_operands_are() {
        let call = ImageCall::named("llvm.amdgcn.image.sample.c.d.cl.o.2darray").unwrap();
        let args = Vec::from_iter(0..16);
        let it = call.operands(&args).unwrap();
        assert_eq!(
            [it.offset, it.reference, it.gradients],
            [&[1][..], &[2], &[3, 4, 5, 6]]
        );
        assert_eq!(
            [it.coordinates, it.level, it.sampler],
            [&[7, 8, 9][..], &[10], &[12, 13]]
        );
        assert_eq!(it.address, &args[1..11]);
        assert!(call.operands(&args[1..]).is_none());
    }
}
