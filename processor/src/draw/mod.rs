//! Draws. A family reads its own registers into a [`Setup`], and the rest is common to both.

mod indices;
mod pass;
mod positions;
mod rasterizer;
pub(crate) mod samples;
mod state;
mod streamout;
mod targets;
mod vertices;

use wavestep_graphics::{COLOR_TARGETS, Input, Location, Route, StencilOp};

pub(crate) use indices::IndexBuffer;
pub(crate) use state::{compare, route};
pub(crate) use streamout::Streamout;
pub(crate) use vertices::{PRIMITIVE_ID, STEPPED_INSTANCE, VERTEX_ID};

use crate::host::Done;
use crate::registers::{CB_SHADER_MASK, CB_TARGET_MASK, Registers};
use crate::surface::Surface;
use crate::work::Bound;

/// What gives each pixel its colours.
#[derive(Clone, Copy)]
pub(crate) enum Colors {
    Shader,
    /// Target 0 takes the mean of this one's samples.
    Resolve(Surface),
    /// Target 0 takes this sample's depth as red and its stencil as green, and neither is tested.
    CopyDepth(u32),
}

/// What a draw's registers say, where the families keep it differently.
pub(crate) struct Setup<'a> {
    pub vertex: Bound<'a>,
    pub pixel: Bound<'a>,
    /// What each shader's first registers hold.
    pub inputs: [Vec<Input>; 2],
    /// One for each of the pixel shader's parameters.
    pub routes: Vec<Route>,
    /// Whether a pixel's position is that of its corner, and not of its centre.
    pub has_whole_positions: bool,
    pub position: Location,
    pub colors: Colors,
    pub targets: [Option<Surface>; COLOR_TARGETS],
    /// The `CB_BLEND_CONTROL` of each target that blends.
    pub blends: [Option<u32>; COLOR_TARGETS],
    /// Four bits for each target.
    pub write_mask: u32,
    /// For each of the shader's colours, a bit for each target that takes it.
    pub destinations: [u8; COLOR_TARGETS],
    pub depth: Option<Surface>,
    pub stencil: Option<Surface>,
    /// For what faces back and front: on failing stencil, on failing depth, and on passing.
    pub stencil_ops: [[StencilOp; 3]; 2],
    /// Whether the depth buffer and the stencil buffer are only read.
    pub is_read_only: [bool; 2],
    /// Whether depth is brought within the viewport's range.
    pub clamps_depth: bool,
    pub depth_bounds: Option<[f32; 2]>,
    pub tests_early: bool,
    /// Whether each viewport's own scissor counts.
    pub has_viewport_scissor: bool,
    pub has_line_stipple: bool,
    /// Whether samples lie at places of their own.
    pub is_multisampled: bool,
    pub is_per_sample: bool,
}

impl Setup<'_> {
    /// Takes the surface and the blend control of each target that the masks let the shader write.
    pub fn bind_targets(
        &mut self,
        registers: &Registers,
        target: impl Fn(u32) -> Done<(Option<Surface>, Option<u32>)>,
    ) -> Done {
        self.write_mask = registers.get(CB_TARGET_MASK) & registers.get(CB_SHADER_MASK);
        for number in (0..COLOR_TARGETS).filter(|it| self.write_mask >> (4 * it) & 0xf != 0) {
            (self.targets[number], self.blends[number]) = target(number as u32)?;
        }
        Ok(())
    }

    /// All that it draws into.
    fn surfaces(&self) -> impl Iterator<Item = &Surface> + Clone {
        let tested = [&self.depth, &self.stencil];
        self.targets.iter().chain(tested).flatten()
    }
}
