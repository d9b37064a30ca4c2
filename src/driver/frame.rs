//! What a draw draws into: how it starts, and what becomes of it.

use std::ops::Range;

use wavestep_graphics::{COLOR_TARGETS, Frame, Needs, State, TargetKind};
use wavestep_isa::texture::{NamedFormat, Number, Texels};
use wavestep_shaders::{Channels, Interface};

use super::Buffers;
use super::surface::{channels_of, decode, encode};
use crate::launch::{Attachment, BufferSpec, Pipeline};
use crate::{Error, Picture};

type Plane = Vec<[u32; 4]>;

pub(crate) struct Framebuffer<'p> {
    pipeline: &'p Pipeline,
    /// With what the shaders ask for.
    pub state: State,
    channels: [Channels; COLOR_TARGETS],
}

impl<'p> Framebuffer<'p> {
    pub fn new(
        pipeline: &'p Pipeline,
        [vertex, fragment]: [Option<&Interface>; 2],
    ) -> Result<Self, Error> {
        let mut state = pipeline.state.clone();
        let nothing = Interface::default();
        let own = fragment.unwrap_or(&nothing);
        state.needs = Needs {
            distances: vertex.map_or([0; 2], |it| it.distances),
            point_coordinate: own.point_coordinate,
            primitive_number: own.primitive_number,
            is_per_sample: own.is_per_sample,
            tests_early: own.tests_early,
            has_second_source: own.has_second_source,
            ..Needs::default()
        };
        let mut channels = [Channels::Float; COLOR_TARGETS];
        for (number, (target, channels)) in (0..).zip(state.targets.iter_mut().zip(&mut channels)) {
            let integers = if own.signed_targets.contains(&number) {
                Channels::Signed
            } else {
                Channels::Unsigned
            };
            let exported = own.integer_outputs.get(&number).map(|_| integers);
            let format = pipeline
                .colors
                .get(number as usize)
                .and_then(|it| it.format);
            *channels = format
                .map(channels_of)
                .or(exported)
                .unwrap_or(Channels::Float);
            if let Some(format) =
                format.filter(|_| exported.is_some() && *channels == Channels::Float)
            {
                return Err(Error::invalid(format!(
                    "the shader gives target {number} integers, which {} does not hold",
                    format.name
                )));
            }
            target.kind = match format.map(|it| it.texels.number) {
                _ if *channels != Channels::Float => TargetKind::Integer,
                Some(Number::Unorm | Number::Srgb) => TargetKind::Unorm,
                Some(Number::Snorm) => TargetKind::Snorm,
                _ => TargetKind::Float,
            };
        }
        let framebuffer = Self {
            pipeline,
            state,
            channels,
        };
        let kept = pipeline
            .colors
            .iter()
            .chain([&pipeline.depth, &pipeline.stencil])
            .filter_map(|it| it.kept.as_ref());
        match kept
            .into_iter()
            .find(|it| it.samples > framebuffer.state.samples)
        {
            Some(it) => Err(Error::invalid(format!(
                "{} has more samples than the draw",
                it.buffer.label
            ))),
            None => Ok(framebuffer),
        }
    }

    fn area(&self) -> usize {
        self.state.size[0] as usize * self.state.size[1] as usize
    }

    /// Where a kept attachment lies in its buffer.
    fn place<'a>(
        &self,
        attachment: &'a Attachment,
    ) -> Option<(&'a BufferSpec, &'static NamedFormat, Range<usize>)> {
        let (kept, format) = attachment.kept.as_ref().zip(attachment.format)?;
        let bytes = self.area() * (kept.samples * format.texels.bytes()) as usize;
        let start = kept.layer as usize * bytes;
        Some((&kept.buffer, format, start..start + bytes))
    }

    fn clear_value(attachment: &Attachment, channels: Channels, usual: f64) -> [u32; 4] {
        let bits = |it: f64| {
            if channels == Channels::Float {
                (it as f32).to_bits()
            } else {
                it as i64 as u32
            }
        };
        attachment.clear.unwrap_or([usual; 4]).map(bits)
    }

    /// Each sample of an attachment, before the draw.
    fn start(
        &self,
        attachment: &Attachment,
        channels: Channels,
        usual: f64,
        buffers: &Buffers,
    ) -> Plane {
        let count = self.area() * self.state.samples as usize;
        let is_loaded =
            attachment.clear.is_none() && attachment.kept.as_ref().is_some_and(|it| !it.is_new);
        let Some((buffer, format, range)) = self.place(attachment).filter(|_| is_loaded) else {
            return vec![Self::clear_value(attachment, channels, usual); count];
        };
        let texels = buffers.get(buffer).bytes()[range].chunks(format.texels.bytes() as usize);
        texels
            .map(|it| decode(format, it))
            .cycle()
            .take(count)
            .collect()
    }

    /// Depth starts at the end that lets most pass.
    fn far_depth(&self) -> f64 {
        self.state
            .depth
            .is_some_and(|it| it.compare[0] || !it.compare[2])
            .into()
    }

    pub fn begin(&self, buffers: &Buffers) -> Frame {
        let mut frame = Frame::default();
        for ((target, attachment), &channels) in frame
            .targets
            .iter_mut()
            .zip(&self.pipeline.colors)
            .zip(&self.channels)
        {
            *target = Some(self.start(attachment, channels, 0.0, buffers));
        }
        frame.targets[0]
            .get_or_insert_with(|| vec![[0; 4]; self.area() * self.state.samples as usize]);
        if self.state.depth.is_some() {
            let plane = self.start(
                &self.pipeline.depth,
                Channels::Float,
                self.far_depth(),
                buffers,
            );
            frame.depths = plane.iter().map(|it| f32::from_bits(it[0])).collect();
        }
        if self.state.stencil.is_some() {
            let plane = self.start(&self.pipeline.stencil, Channels::Unsigned, 0.0, buffers);
            frame.stencils = plane.iter().map(|it| it[0] as u8).collect();
        }
        frame
    }

    /// Gives `store` the bytes of each attachment that is kept, and where in which buffer they go.
    pub fn keep(
        &self,
        frame: &Frame,
        mut store: impl FnMut(&BufferSpec, usize, &[u8]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut keep =
            |attachment: &Attachment, usual: f64, plane: &dyn Fn(u32) -> Option<Plane>| {
                let Some(((buffer, format, range), kept)) =
                    self.place(attachment).zip(attachment.kept.as_ref())
                else {
                    return Ok(());
                };
                let mut texel = vec![0; format.texels.bytes() as usize];
                if kept.is_new && range.len() < buffer.size() {
                    encode(
                        format,
                        Self::clear_value(attachment, channels_of(format), usual),
                        &mut texel,
                    );
                    store(buffer, 0, &texel.repeat(buffer.size() / texel.len()))?;
                }
                let mut bytes = vec![0; range.len()];
                for (to, color) in bytes
                    .chunks_mut(texel.len())
                    .zip(plane(kept.samples).unwrap_or_default())
                {
                    encode(format, color, to);
                }
                store(buffer, range.start, &bytes)
            };
        for (number, attachment) in self.pipeline.colors.iter().enumerate() {
            keep(attachment, 0.0, &|samples| {
                if samples == 1 {
                    frame.resolve(number, &self.state)
                } else {
                    frame.targets[number].clone()
                }
            })?;
        }
        keep(&self.pipeline.depth, self.far_depth(), &|_| {
            Some(frame.depths.iter().map(|it| [it.to_bits(); 4]).collect())
        })?;
        keep(&self.pipeline.stencil, 0.0, &|_| {
            Some(frame.stencils.iter().map(|&it| [it.into(); 4]).collect())
        })
    }

    /// A colour target as its format holds it, if it has been written. sRGB stays encoded.
    pub fn picture(&self, frame: &Frame, number: usize) -> Option<Picture> {
        let mut colors = frame.resolve(number, &self.state)?;
        if let Some(format) = self.pipeline.colors.get(number).and_then(|it| it.format) {
            let number = if format.texels.number == Number::Srgb {
                Number::Unorm
            } else {
                format.texels.number
            };
            let stored = NamedFormat {
                texels: Texels {
                    number,
                    ..format.texels
                },
                ..*format
            };
            let mut bytes = vec![0; format.texels.bytes() as usize];
            for color in &mut colors {
                encode(format, *color, &mut bytes);
                *color = decode(&stored, &bytes);
            }
        }
        let value = |bits: u32| match self.channels[number] {
            Channels::Float => f32::from_bits(bits),
            Channels::Signed => bits as i32 as f32,
            Channels::Unsigned => bits as f32,
        };
        Some(Picture {
            size: self.state.size,
            pixels: colors.into_iter().map(|it| it.map(value)).collect(),
        })
    }

    /// The same with its top row first.
    pub fn upright(&self, mut picture: Picture) -> Picture {
        if self.state.conventions.rows_run_up {
            picture.pixels = picture
                .pixels
                .rchunks(picture.size[0] as usize)
                .flatten()
                .copied()
                .collect();
        }
        picture
    }
}
