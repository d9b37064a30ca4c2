//! The vertices or quads that a shader runs on at once, and the wavefronts that they make.

use std::fmt;
use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use wavestep_job::{LANES, Parameters, WaveInputs, Workers, thread_count};

use crate::inputs::PixelRows;
use crate::quads::{Pending, Wave};
use crate::raster::Coverage;
use crate::{Input, PrimitiveKind};

/// The vertices or pixels of a batch, which bounds the memory that a draw takes.
pub(crate) const BATCH: usize = 512 * LANES;

/// The fewest wavefronts that are worth handing to another thread.
const SHARE: usize = 128;

/// What a shader runs on at once.
pub struct Batch<'a> {
    pub(crate) work: Work<'a>,
    pub(crate) wave_size: usize,
    pub(crate) threads: Option<NonZeroUsize>,
    pub(crate) workers: &'a Mutex<Workers>,
}

pub(crate) enum Work<'a> {
    Vertices(VertexRun<'a>),
    Quads(&'a Pending),
}

/// A part of the sequence that has all `indices` for each instance in turn.
pub(crate) struct VertexRun<'a> {
    pub indices: &'a [u32],
    pub first_instance: u32,
    pub part: Range<usize>,
}

/// What one lane works on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Item {
    /// Of one instance.
    Vertex {
        /// Its index.
        index: usize,
        /// The instance's number.
        instance: u32,
    },
    /// Of one primitive.
    Pixel {
        /// Its x and y.
        at: [u32; 2],
        /// In per-sample shading of several samples, the one that is shaded.
        sample: Option<u32>,
        /// What the primitive is.
        kind: PrimitiveKind,
        /// Its number within its instance.
        primitive: u32,
        /// The instance's number.
        instance: u32,
    },
}

impl Item {
    /// Among the vertices, or the pixels of a picture of this `width`.
    pub fn index(self, width: u32) -> usize {
        match self {
            Self::Vertex { index, .. } => index,
            Self::Pixel { at: [x, y], .. } => y as usize * width as usize + x as usize,
        }
    }
}

/// The alternate form sets the primitive off with a comma.
impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Vertex { index, .. } => write!(f, "vertex {index}")?,
            Self::Pixel {
                at: [x, y],
                sample,
                kind,
                primitive,
                ..
            } => {
                if let Some(sample) = sample {
                    write!(f, "sample {sample} of ")?;
                }
                let comma = if f.alternate() { "," } else { "" };
                write!(f, "pixel ({x}, {y}){comma} of {kind} {primitive}")?;
            }
        }
        let (Self::Vertex { instance, .. } | Self::Pixel { instance, .. }) = *self;
        if instance > 0 {
            write!(f, " of instance {instance}")?;
        }
        Ok(())
    }
}

impl Batch<'_> {
    /// 0 for vertices, and 1 for pixels.
    pub fn stage(&self) -> usize {
        matches!(self.work, Work::Quads(..)).into()
    }

    /// How many parameters its pixels have.
    pub fn parameters(&self) -> usize {
        match self.work {
            Work::Quads(pending) => pending.parameter_count,
            Work::Vertices(_) => 0,
        }
    }

    /// What a lane works on, if anything.
    pub fn item(&self, wave: usize, lane: usize) -> Option<Item> {
        let at = wave * self.wave_size + lane;
        match &self.work {
            _ if lane >= self.wave_size => None,
            Work::Vertices(run) => run.part.clone().nth(at).map(|at| {
                let [index, instance] = run.vertex(at);
                let index = index as usize;
                Item::Vertex { index, instance }
            }),
            Work::Quads(pending) => pending.quads.get(at / 4).map(|it| Item::Pixel {
                at: it.quad.pixel(at % 4),
                sample: it.sample.map(u32::from),
                kind: pending.kind,
                primitive: pending.source(it).number,
                instance: pending.source(it).instance,
            }),
        }
    }

    /// Its wavefronts, whose first registers hold `inputs`. `attribute` fetches a location's
    /// channel for a vertex's index and instance.
    pub fn waves(
        &self,
        inputs: &[Input],
        attribute: impl Fn(usize, usize, u32, u32) -> u32,
    ) -> Arc<[WaveInputs]> {
        match &self.work {
            Work::Vertices(run) => (run.part.clone().step_by(self.wave_size))
                .map(|first| first..run.part.end.min(first + self.wave_size))
                .map(|part| run.wave(part, inputs, &attribute))
                .collect(),
            Work::Quads(pending) => self.pixel_waves(pending, inputs),
        }
    }

    fn pixel_waves(&self, pending: &Pending, inputs: &[Input]) -> Arc<[WaveInputs]> {
        let waves = Vec::from_iter(pending.waves(self.wave_size));
        let mut built = vec![WaveInputs::default(); waves.len()];
        let threads = thread_count(self.threads, (waves.len() / SHARE) as u64);
        let shares = Mutex::new(built.chunks_mut(SHARE).zip(waves.chunks(SHARE)));
        let next = || shares.lock().ok()?.next();
        let mut workers = self.workers.lock().unwrap_or_else(PoisonError::into_inner);
        workers.run(&mut vec![None; threads], |latest| {
            for (places, waves) in std::iter::from_fn(next) {
                for (place, &wave) in places.iter_mut().zip(waves) {
                    *place = pixel_wave(wave, inputs, latest);
                }
            }
        });
        built.into()
    }
}

impl VertexRun<'_> {
    /// The index and the instance at this place in the sequence.
    fn vertex(&self, at: usize) -> [u32; 2] {
        let count = self.indices.len();
        [
            self.indices[at % count],
            self.first_instance + (at / count) as u32,
        ]
    }

    fn wave(
        &self,
        part: Range<usize>,
        inputs: &[Input],
        attribute: impl Fn(usize, usize, u32, u32) -> u32,
    ) -> WaveInputs {
        let mut rows = vec![[0; LANES]; inputs.len()];
        for (lane, at) in part.clone().enumerate() {
            let [index, instance] = self.vertex(at);
            for (row, &input) in rows.iter_mut().zip(inputs) {
                row[lane] = match input {
                    Input::VertexIndex => index,
                    Input::Instance => instance,
                    Input::Attribute(at, channel) => attribute(at, channel, index, instance),
                    _ => 0,
                };
            }
        }
        WaveInputs {
            live: u64::MAX >> (LANES - part.len()),
            rows,
            quads: Vec::new(),
        }
    }
}

/// `latest` has the parameters of the last source. Each thread keeps its own, since threads that
/// shared one would fight over its count of references.
fn pixel_wave(
    wave: Wave<'_>,
    inputs: &[Input],
    latest: &mut Option<(u32, Parameters)>,
) -> WaveInputs {
    let rows = PixelRows::new(wave);
    let quads = wave.quads.iter().map(|quad| {
        latest.take_if(|(source, _)| *source != quad.source);
        let new = || (quad.source, wave.pending.parameters(quad).into());
        latest.get_or_insert_with(new).1.clone()
    });
    WaveInputs {
        live: wave.lanes(Coverage::pixels),
        rows: inputs.iter().map(|&input| rows.row(input)).collect(),
        quads: quads.collect(),
    }
}
