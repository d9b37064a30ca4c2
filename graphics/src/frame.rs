//! What a draw draws into.

use crate::{COLOR_TARGETS, State, TargetKind};

/// The side of the squares in which a frame is [prepared](crate::Shaders::prepare).
pub const TILE: u32 = 16;

/// What a draw draws into. Each plane has a whole picture, row by row, for each sample in turn.
/// It may have more room, and more planes, than a draw uses.
#[derive(Clone, Default)]
pub struct Frame {
    /// The bits of each channel. One that is `None` starts as zeros, once something is written to it.
    pub targets: [Option<Vec<[u32; 4]>>; COLOR_TARGETS],
    /// They must be there if the [`State`] tests them.
    pub depths: Vec<f32>,
    /// Likewise.
    pub stencils: Vec<u8>,
    /// How many triangles were culled.
    pub culled: usize,
    /// How many samples have passed every test.
    pub passed: u64,
}

impl Frame {
    /// The picture in a colour target: the mean of each pixel's samples, or for integers sample 0.
    pub fn resolve(&self, target: usize, state: &State) -> Option<Vec<[u32; 4]>> {
        let plane = self.targets.get(target)?.as_ref()?;
        let area = state.area();
        if state.samples == 1 || state.targets[target].kind == TargetKind::Integer {
            return Some(plane[..area].to_vec());
        }
        let mean = |pixel: usize, channel: usize| {
            let samples = plane[pixel..]
                .iter()
                .step_by(area)
                .take(state.samples as usize);
            let values = samples.map(|it| f64::from(f32::from_bits(it[channel])));
            ((values.sum::<f64>() / f64::from(state.samples)) as f32).to_bits()
        };
        let resolved = |pixel| std::array::from_fn(|channel| mean(pixel, channel));
        Some((0..area).map(resolved).collect())
    }

    /// Whether it has room in the planes that `state` needs.
    pub(crate) fn fits(&self, state: &State) -> bool {
        let length = state.area() * state.samples as usize;
        let written = (self.targets.iter().zip(&state.targets)).filter(|it| it.1.write_mask != 0);
        (written.flat_map(|it| it.0)).all(|it| it.len() >= length)
            && (state.depth.is_none() || self.depths.len() >= length)
            && (state.stencil.is_none() || self.stencils.len() >= length)
    }
}
