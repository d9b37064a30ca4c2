//! How a draw sets the fixed-function pipeline.

use wavestep_ir::shader::target;

use crate::{ClipRectangles, LineRules, Location, MAX_SAMPLES, PolygonMode};

/// How many colour targets there can be.
pub const COLOR_TARGETS: usize = target::DEPTH as usize;

/// An index that ends a strip or a fan.
pub const RESTART: u32 = u32::MAX;

/// Whether a test passes where the new value is less than the stored one, equal, or greater.
pub type Compare = [bool; 3];

/// How vertices are joined.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs, reason = "they are Vulkan's and OpenGL's")]
pub enum Topology {
    PointList,
    LineList,
    LineStrip,
    #[default]
    TriangleList,
    TriangleStrip,
    TriangleFan,
    LineLoop,
    QuadList,
    QuadStrip,
    Polygon,
    /// Three corners give the planes, and their bounding box is drawn.
    RectangleList,
}

/// Where Vulkan and OpenGL differ. Either way row 0 of a target is where y is -1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Conventions {
    /// Whether row 0 is the bottom of the picture.
    pub rows_run_up: bool,
    /// Whether z runs from -w to w, and not from 0.
    pub is_depth_signed: bool,
    /// Whether the last vertex provokes, and not the first.
    pub last_provokes: bool,
    /// Whether masks of samples and alpha to coverage are skipped where a pixel has one sample.
    pub masks_need_samples: bool,
}

impl Conventions {
    /// The default.
    pub const VULKAN: Self = Self::all(false);
    /// The other choice of each.
    pub const OPENGL: Self = Self::all(true);

    const fn all(value: bool) -> Self {
        Self {
            rows_run_up: value,
            is_depth_signed: value,
            last_provokes: value,
            masks_need_samples: value,
        }
    }
}

/// Where a parameter of the pixel shader comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Route {
    /// The parameter with this number that the vertex shader exports.
    Smooth(u32),
    /// The same, from the provoking vertex alone.
    Flat(u32),
    /// Always these.
    Constant([f32; 4]),
    /// The place within a point, from 0 to 1. Its y runs down the picture, or with `true` up.
    PointCoordinate(bool),
    /// The number of the primitive within its instance, in x.
    PrimitiveNumber,
}

/// Where x and y from -1 to 1 go, and the range of depth.
#[derive(Clone, Copy, Debug)]
pub struct Viewport {
    /// x and y of one corner, a width, and a height that may be negative.
    pub rect: [f32; 4],
    /// The depth at the near plane, and at the far one.
    pub depths: [f32; 2],
}

/// The test of depth.
#[derive(Clone, Copy, Debug)]
pub struct DepthTest {
    /// Which pixels pass.
    pub compare: Compare,
    /// Whether their depth is kept.
    pub writes: bool,
    /// What is added to a triangle's depth: so many of its least steps, so much of its slope, and
    /// the limit of the sum unless that is 0.
    pub bias: [f32; 3],
}

/// What becomes of a stencil value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs, reason = "they are WebGPU's")]
pub enum StencilOp {
    #[default]
    Keep,
    Zero,
    Replace,
    Invert,
    IncrementClamp,
    DecrementClamp,
    IncrementWrap,
    DecrementWrap,
}

/// The test of stencil, for the triangles that face one way.
#[derive(Clone, Copy, Debug)]
pub struct StencilTest {
    /// Which pixels pass, with the reference as the new value.
    pub compare: Compare,
    /// What is compared, and what [`StencilOp::Replace`] writes.
    pub reference: u8,
    /// The bits that are compared.
    pub read_mask: u8,
    /// Those that may change.
    pub write_mask: u8,
    /// For a pixel that fails it, one that fails only the test of depth, and one that passes both.
    pub ops: [StencilOp; 3],
}

/// What a colour is multiplied by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "they are WebGPU's")]
pub enum Factor {
    Zero,
    Source,
    SourceAlpha,
    Destination,
    DestinationAlpha,
    SourceAlphaSaturated,
    Constant,
    ConstantAlpha,
    SecondSource,
    SecondSourceAlpha,
}

/// How the two products are combined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "they are WebGPU's")]
pub enum BlendOp {
    Add,
    Subtract,
    ReverseSubtract,
    Min,
    Max,
}

/// How the colour, or the alpha, is blended.
#[derive(Clone, Copy, Debug)]
pub struct Blend {
    /// How the two products are combined.
    pub op: BlendOp,
    /// For the new colour and for the stored one, each with whether it is taken from one.
    pub factors: [(Factor, bool); 2],
}

/// What a target's channels hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TargetKind {
    /// Any float.
    #[default]
    Float,
    /// Floats from 0 to 1, to which colours are clamped before blending and after.
    Unorm,
    /// The same from -1 to 1.
    Snorm,
    /// Integers, which are not blended.
    Integer,
}

/// A function of each bit of a colour and of the stored one, in place of blending.
#[derive(Clone, Copy, Debug)]
pub struct LogicOp {
    /// Its truth table: the result is bit number 2 × the new bit + the stored bit.
    pub table: u8,
    /// For each channel, the integer that stands for 1.0, or in a target of integers the bits that count.
    pub greatest: [u32; 4],
}

/// How one colour target is written.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    /// What it holds.
    pub kind: TargetKind,
    /// For red, green and blue, and for alpha.
    pub blend: Option<[Blend; 2]>,
    /// A target of floats ignores it.
    pub logic: Option<LogicOp>,
    /// A bit for each channel that is written, from red up.
    pub write_mask: u8,
}

impl Default for Target {
    fn default() -> Self {
        Self {
            kind: TargetKind::Float,
            blend: None,
            logic: None,
            write_mask: 0xf,
        }
    }
}

/// How a draw sets the pipeline.
#[derive(Clone, Debug)]
pub struct State {
    /// The width and height of the targets.
    pub size: [u32; 2],
    /// In each pixel, up to [`MAX_SAMPLES`].
    pub samples: u32,
    /// The x and y of each, in sixteenths of a pixel from its centre. By default one lies there, and
    /// four at Vulkan's standard places.
    pub sample_offsets: Option<[[i8; 2]; MAX_SAMPLES]>,
    /// Whose rules hold.
    pub conventions: Conventions,
    /// How vertices are joined.
    pub topology: Topology,
    /// By default the whole target, and depth from 0 to 1.
    pub viewport: Option<Viewport>,
    /// The first column and row that may be written, and how many of each.
    pub scissor: Option<[u32; 4]>,
    /// They limit what is written further.
    pub clip_rectangles: Option<ClipRectangles>,
    /// Whether a triangle faces front whose corners run clockwise in the picture.
    pub is_front_clockwise: bool,
    /// Whether triangles that face back are dropped, and those that face front.
    pub culls: [bool; 2],
    /// What is drawn of the triangles that face back, and front.
    pub polygon_modes: [PolygonMode; 2],
    /// Without one, no depth is tested or kept.
    pub depth: Option<DepthTest>,
    /// Whether its bias applies to triangles that face back, and front.
    pub is_biased: [bool; 2],
    /// The least and greatest stored depth at which anything is drawn. It needs a test of depth.
    pub depth_bounds: Option<[f32; 2]>,
    /// How many bits depth has, unless it is a float.
    pub depth_bits: Option<u32>,
    /// The least and greatest depth, within which any other is brought.
    pub depth_limits: [f32; 2],
    /// Whether the near plane clips, and the far one.
    pub clips_depth: [bool; 2],
    /// Drops the points and lines that lie wholly beyond so many half-widths and half-heights of the
    /// viewport. Without one, a point is dropped where its centre is out of view.
    pub discard_band: Option<[f32; 2]>,
    /// The least and greatest width of a point.
    pub point_sizes: [f32; 2],
    /// In pixels.
    pub line_width: f32,
    /// Which of a line's pixels are drawn.
    pub line_rules: LineRules,
    /// Draws only the primitives whose provoking vertex exports these as z and w beside its point size.
    pub layer_and_viewport: Option<[u32; 2]>,
    /// For the pixel shader's first parameters. Any later one is the export with its own number.
    pub routes: Vec<Route>,
    /// For what faces back, and front. Points and lines face front.
    pub stencil: Option<[StencilTest; 2]>,
    /// By number.
    pub targets: [Target; COLOR_TARGETS],
    /// What [`Factor::Constant`] stands for.
    pub blend_constant: [f32; 4],
    /// A bit for each sample that may be written.
    pub sample_mask: u32,
    /// Whether the first colour's alpha says what share of the samples it covers.
    pub alpha_to_coverage: bool,
    /// What the shaders ask for.
    pub needs: Needs,
}

/// What a draw's shaders ask of the pipeline.
#[derive(Clone, Copy, Debug, Default)]
pub struct Needs {
    /// How many of the exported distances clip, and how many after those cull.
    pub distances: [u32; 2],
    /// The parameter that holds the place within a point, from 0 to 1 and with y down the picture.
    pub point_coordinate: Option<u32>,
    /// The parameter that holds the number of the primitive within its instance, in x.
    pub primitive_number: Option<u32>,
    /// Whether the pixel shader runs once for each sample.
    pub is_per_sample: bool,
    /// Whether its weights for the centre then stay there, rather than move to the sample.
    pub keeps_centres: bool,
    /// Where its position is taken.
    pub position: Location,
    /// Whether the vertex shader exports, as y beside its point size, if the edge that starts there is drawn.
    pub has_edge_flags: bool,
    /// Whether depth and stencil are tested and written before the pixel shader runs.
    pub tests_early: bool,
    /// Whether colour 1 is only the second source for blending colour 0.
    pub has_second_source: bool,
}

impl State {
    /// Triangles into targets of floats, with no test and no blending.
    pub fn new(size: [u32; 2]) -> Self {
        Self {
            size,
            samples: 1,
            sample_offsets: None,
            conventions: Conventions::default(),
            topology: Topology::default(),
            viewport: None,
            scissor: None,
            clip_rectangles: None,
            is_front_clockwise: false,
            culls: [false; 2],
            polygon_modes: [PolygonMode::Fill; 2],
            depth: None,
            is_biased: [true; 2],
            depth_bounds: None,
            discard_band: None,
            depth_bits: None,
            depth_limits: [0.0, 1.0],
            clips_depth: [true; 2],
            point_sizes: [1.0, 2048.0],
            line_width: 1.0,
            line_rules: LineRules::default(),
            layer_and_viewport: None,
            routes: Vec::new(),
            stencil: None,
            targets: Default::default(),
            blend_constant: [0.0; 4],
            sample_mask: u32::MAX,
            alpha_to_coverage: false,
            needs: Needs::default(),
        }
    }

    /// The pixels of a target.
    pub(crate) fn area(&self) -> usize {
        self.size[0] as usize * self.size[1] as usize
    }

    /// Where a sample of a pixel lies in a plane of the frame.
    pub(crate) fn offset(&self, [x, y]: [u32; 2], sample: usize) -> usize {
        sample * self.area() + y as usize * self.size[0] as usize + x as usize
    }

    /// Whether masks of samples and alpha to coverage count.
    pub(crate) fn masks_samples(&self) -> bool {
        self.samples > 1 || !self.conventions.masks_need_samples
    }

    pub(crate) fn route(&self, location: u32) -> Route {
        if self.needs.primitive_number == Some(location) {
            Route::PrimitiveNumber
        } else if self.needs.point_coordinate == Some(location) {
            Route::PointCoordinate(false)
        } else {
            *self
                .routes
                .get(location as usize)
                .unwrap_or(&Route::Smooth(location))
        }
    }
}

/// What is drawn.
pub struct Geometry {
    /// The vertices in turn, with the base vertex added, or [`RESTART`].
    pub indices: Vec<u32>,
    /// How many times.
    pub instances: u32,
}
