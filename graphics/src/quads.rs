//! The quads that wait for the pixel shader, and the primitives that they come from.

use crate::raster::{Coverage, Planes, Quad, SamplePattern};
use crate::vertices::Parameter;
use crate::{MAX_SAMPLES, Needs, PrimitiveKind, State};

/// A quad on its way to the pixel shader.
#[derive(Clone, Copy)]
pub(crate) struct PendingQuad {
    pub quad: Quad,
    /// The covered samples that no early test has failed.
    pub passed: Coverage,
    /// In per-sample shading, the one that it is shaded for.
    pub sample: Option<u8>,
    /// Its place among the [`Pending::sources`].
    pub source: u32,
}

/// What a primitive's quads need of it.
#[derive(Clone, Copy)]
pub(crate) struct Source {
    pub planes: Planes,
    pub faces_front: bool,
    pub number: u32,
    pub instance: u32,
}

/// The quads of the next batch, in the order of their primitives.
pub(crate) struct Pending {
    pub kind: PrimitiveKind,
    pub samples: SamplePattern,
    pub needs: Needs,
    /// That of the targets.
    pub layer: u32,
    pub quads: Vec<PendingQuad>,
    pub sources: Vec<Source>,
    /// Those of each source in turn.
    pub parameters: Vec<Parameter>,
    /// How many each source has.
    pub parameter_count: usize,
}

/// The quads of one wavefront.
#[derive(Clone, Copy)]
pub(crate) struct Wave<'a> {
    pub quads: &'a [PendingQuad],
    pub pending: &'a Pending,
}

impl PendingQuad {
    /// One quad for each sample that has passed in some pixel.
    pub fn by_sample(self) -> impl Iterator<Item = Self> {
        (0..MAX_SAMPLES as u8).filter_map(move |sample| {
            let only = Coverage::of_samples(1 << sample);
            let mut part = self;
            part.quad.covered = self.quad.covered.and(only);
            part.passed = self.passed.and(only);
            part.sample = Some(sample);
            (!part.passed.is_empty()).then_some(part)
        })
    }
}

impl Pending {
    pub fn new(state: &State, samples: SamplePattern) -> Self {
        Self {
            kind: state.topology.kind(),
            samples,
            needs: state.needs,
            layer: state.layer_and_viewport.map_or(0, |[layer, _]| layer),
            quads: Vec::new(),
            sources: Vec::new(),
            parameters: Vec::new(),
            parameter_count: 0,
        }
    }

    pub fn clear(&mut self) {
        self.quads.clear();
        self.sources.clear();
        self.parameters.clear();
    }

    #[inline(always)]
    pub fn source(&self, quad: &PendingQuad) -> &Source {
        &self.sources[quad.source as usize]
    }

    pub fn parameters(&self, quad: &PendingQuad) -> &[Parameter] {
        &self.parameters[quad.source as usize * self.parameter_count..][..self.parameter_count]
    }

    pub fn waves(&self, wave_size: usize) -> impl ExactSizeIterator<Item = Wave<'_>> {
        let pending = self;
        (self.quads.chunks(wave_size / 4)).map(move |quads| Wave { quads, pending })
    }
}

impl Wave<'_> {
    /// A bit for each lane, from the four that `pixels` gives for each quad's samples.
    pub fn lanes(&self, pixels: impl Fn(Coverage) -> u64) -> u64 {
        (self.quads.iter().rev()).fold(0, |lanes, it| lanes << 4 | pixels(it.passed))
    }
}
