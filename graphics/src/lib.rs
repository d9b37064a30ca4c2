//! The fixed-function pipeline: it batches vertices, assembles, clips and rasterizes primitives,
//! batches quads, tests stencil and depth, and blends. The shaders in between run on whatever
//! implements [`Shaders`].
//!
//! It follows Vulkan's specification, and llvmpipe where that leaves a choice. No multiply and add
//! are fused, so every host gives the same bits.
//!
//! This is a part of the `wavestep` crate, and can change in any release.

mod assembly;
mod batch;
mod blend;
mod clip;
mod depth_stencil;
mod frame;
mod inputs;
mod interpolate;
mod output;
mod pipeline;
mod quads;
mod raster;
mod state;
mod vertices;

pub use assembly::{PrimitiveKind, primitives};
pub use batch::{Batch, Item};
pub use frame::{Frame, TILE};
pub use inputs::Input;
pub use interpolate::Location;
pub use pipeline::{Shaders, render};
pub use raster::{ClipRectangles, LineRules, MAX_SAMPLES, PolygonMode, Stipple};
pub use state::{
    Blend, BlendOp, COLOR_TARGETS, Compare, Conventions, DepthTest, Factor, Geometry, LogicOp,
    Needs, RESTART, Route, State, StencilOp, StencilTest, Target, TargetKind, Topology, Viewport,
};

/// A word for each lane of a wavefront.
type Row = [u32; wavestep_job::LANES];
