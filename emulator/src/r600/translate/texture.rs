//! Texture fetches.

use smallvec::{SmallVec, smallvec};
use wavestep_isa::Generation;
use wavestep_isa::r600::{Gpr, Select, TextureFetch, TextureOp};
use wavestep_isa::texture::{Image, Shape};

use super::formats::Layout;
use super::{Translation, Translator, UNDEFINED, Unsupported};
use crate::exec::lanes::{LANES, Lanes};
use crate::exec::problem::Verdict;
use crate::exec::rows::{Input, Row};
use crate::memory::access::Context;
use crate::r600::effect::Effect;
use crate::r600::images::{GRADIENTS, Level, OFFSETS, OPERANDS, Sampling, W, Z, used_operands};
use crate::r600::wave::{Mask, Target, Wave, rows};
use crate::texture::{self, Answer, Lod, Place, Sample, gradient, other_kind};

/// What `LD` gives for a multisampled image's fragment pointers: each sample is its own fragment.
const OWN_FRAGMENTS: u32 = 0x7654_3210;
/// `LOD_BIAS` has four bits of fraction.
const BIAS_STEPS: f32 = 16.0;

impl Translator<'_> {
    pub(super) fn texture_fetch(&mut self, fetch: &TextureFetch) -> Translation {
        use TextureOp::*;
        if fetch.alt_const {
            return Err(Unsupported("`ALT_CONST` needs another stage's resources").into());
        }
        let zero = self.constants.input(0);
        let sources = self.swizzled(fetch.src, fetch.src_swizzle)?;
        let sources = sources.map(|input| input.unwrap_or(zero.clone()));
        let is_late = self.variant.chip.generation() >= Generation::Evergreen;
        let modifier = if is_late { fetch.modifier } else { 0 };
        match fetch.op {
            SetGradientsH | SetGradientsV if modifier < 2 => {
                let first = GRADIENTS + 3 * usize::from(fetch.op == SetGradientsV);
                let within_quad = if modifier == 1 { 3 } else { 0 };
                self.keep(first, &sources, move |row, lane| row[lane & !within_quad]);
                return Ok(());
            }
            SetTextureOffsets => {
                self.keep(OFFSETS, &sources, |row, lane| row[lane]);
                return Ok(());
            }
            KeepGradients if fetch.dst_swizzle.iter().all(|it| it.channel().is_none()) => {
                for (first, is_vertical) in [(GRADIENTS, false), (GRADIENTS + 3, true)] {
                    self.keep(first, &sources, move |row, lane| {
                        gradient(row, lane, is_vertical, false).to_bits()
                    });
                }
                return self.deliver(&Layout::FLOATS, &[], fetch.dst, fetch.dst_swizzle);
            }
            KeepGradients => {
                return Err(Unsupported("it writes a channel, but has no result").into());
            }
            GetGradientsH | GetGradientsV => {
                let (is_vertical, is_fine) = (fetch.op == GetGradientsV, fetch.modifier == 1);
                self.plain(move |wave| {
                    for (result, source) in wave.results.iter_mut().zip(&sources) {
                        let row = source.lanes(&wave.rows);
                        result.set(|lane| gradient(row, lane, is_vertical, is_fine).to_bits());
                    }
                    Ok(())
                });
            }
            Ld if modifier == 1 => self.plain(|wave| {
                for (result, value) in wave.results.iter_mut().zip([OWN_FRAGMENTS, 0, 0, 0]) {
                    result.fill(value);
                }
                Ok(())
            }),
            Ld if modifier > 1 => return Err(UNDEFINED.into()),
            SetGradientsH | SetGradientsV | Pass | SetCubemapIndex | Fetch4 => {
                return Err(UNDEFINED.into());
            }
            _ => self.texture_unit(*fetch, sources),
        }
        self.deliver_results(fetch.dst, fetch.dst_swizzle)
    }

    /// Writes the four results of the last step, which has read memory, to a register.
    pub(super) fn deliver_results(&mut self, dst: Gpr, swizzle: [Select; 4]) -> Translation {
        let loaded: SmallVec<[Row; 4]> = (0..4).map(|_| self.temporary()).collect();
        let rows = loaded.clone();
        self.plain(move |wave| {
            for (&row, result) in rows.iter().zip(&mut wave.results) {
                wave.rows.replace(row, result);
            }
            Ok(())
        });
        self.declare(Effect::Memory {
            data: smallvec![],
            results: loaded.clone(),
        });
        self.deliver(&Layout::FLOATS, &loaded, dst, swizzle)
    }

    /// Keeps a value of each of X, Y and Z as the operands from `first` on, for later fetches.
    fn keep(
        &mut self,
        first: usize,
        sources: &[Input; 4],
        value: impl Fn(&Lanes, usize) -> u32 + Copy + Send + Sync + 'static,
    ) {
        for (operand, source) in (first..).zip(sources[..3].iter().cloned()) {
            let target = Target::whole(rows::kept(operand));
            self.declare(Effect::Compute {
                op: None,
                sources: smallvec![source.clone()],
                target,
            });
            self.plain(move |wave| {
                let row = source.lanes(&wave.rows);
                wave.results[0].set(|lane| value(row, lane));
                wave.commit(target);
                Ok(())
            });
        }
    }

    fn texture_unit(&mut self, fetch: TextureFetch, sources: [Input; 4]) {
        let zero = self.constants.input(0);
        let may_use = used_operands(fetch.op, Shape::D3);
        let operands: [Input; OPERANDS] = std::array::from_fn(|at| match sources.get(at) {
            _ if may_use >> at & 1 == 0 => zero.clone(),
            Some(source) => source.clone(),
            None => Input::Row(rows::kept(at)),
        });
        self.declare(Effect::Sample(fetch, Box::new(operands.clone())));
        self.add(Box::new(move |wave, context| {
            if wave.masks[Mask::Active] == 0 {
                return Ok(());
            }
            match Sampling::of(fetch.op) {
                Some(sampling) => sample(&fetch, sampling, &operands, wave, context),
                None if fetch.op == TextureOp::Ld => load(&fetch, &operands, wave, context),
                None => size(&fetch, &operands[0], wave, context),
            }
        }));
    }
}

/// `GET_NUMBER_OF_SAMPLES` has no level, and so its operand is zero.
fn size(fetch: &TextureFetch, level: &Input, wave: &mut Wave, context: &Context<'_>) -> Verdict {
    let image = Image::from_words(&wave.image(fetch)?, wave.bound.chip, context.tiles)
        .map_err(other_kind)?;
    texture::size(&image, level.lanes(&wave.rows), &mut wave.results);
    if image.shape == Shape::D1Array {
        let [_, y, z, _] = &mut wave.results;
        z.clone_from(y);
    }
    if fetch.op == TextureOp::GetNumberOfSamples {
        wave.results[W].fill(image.samples);
    }
    Ok(())
}

/// The layer is the last of `axes`, however many the shape has.
pub(super) fn place<'a>(shape: Shape, axes: [&'a Lanes; 3], level: &'a Lanes) -> Place<'a> {
    let layer = if shape.is_layered() {
        axes[Z]
    } else {
        Lanes::ZERO
    };
    Place { axes, layer, level }
}

fn load(
    fetch: &TextureFetch,
    operands: &[Input; OPERANDS],
    wave: &mut Wave,
    context: &mut Context<'_>,
) -> Verdict {
    let texture = context.texture(&wave.image(fetch)?, wave.bound.chip)?;
    let shape = texture.image.shape;
    let axes = [0, 1, 2].map(|axis| {
        let row = operands[axis].lanes(&wave.rows);
        let offset = i32::from(fetch.offsets[axis] / 2) * i32::from(axis < shape.axes());
        Lanes::from_fn(|lane| row[lane].wrapping_add_signed(offset))
    });
    let place = place(shape, axes.each_ref(), operands[W].lanes(&wave.rows));
    texture.load(place, wave.masks[Mask::Active], context, &mut wave.results);
    Ok(())
}

fn sample(
    fetch: &TextureFetch,
    sampling: Sampling,
    operands: &[Input; OPERANDS],
    wave: &mut Wave,
    context: &mut Context<'_>,
) -> Verdict {
    let texture = context.texture(&wave.image(fetch)?, wave.bound.chip)?;
    let mut sampler = wave.sampler(fetch)?;
    sampler.bias += f32::from(fetch.lod_bias) / BIAS_STEPS;
    let rows = operands.each_ref().map(|it| it.lanes(&wave.rows));
    let three = |first: usize| [0, 1, 2].map(|axis| rows[first + axis]);
    let in_w = |level| {
        if sampling.level == level {
            rows[W]
        } else {
            Lanes::ZERO
        }
    };
    let shape = texture.image.shape;
    let axes = [0, 1, sampling.layer(shape)].map(|at| rows[at]);
    let sample = Sample {
        answer: match fetch.op {
            TextureOp::GetLod => Answer::Lod,
            TextureOp::GetLerp => Answer::Weights,
            _ if sampling.gathers => Answer::Gather(fetch.modifier.into()),
            _ => Answer::Color,
        },
        sampler,
        borders: context.border_colors,
        has_normalized_borders: wave.bound.has_normalized_borders,
        place: place(shape, axes, in_w(Level::Given)),
        normalized: [0, 1, 2].map(|axis| fetch.normalized[axis]),
        offsets: [0, 1, 2].map(|axis| {
            if sampling.uses_offsets {
                rows[OFFSETS + axis].map(|it| it as i32 as f32)
            } else {
                [f32::from(fetch.offsets[axis]) / 2.0; LANES]
            }
        }),
        lod: match sampling.level {
            Level::Given | Level::Zero => Lod::Given,
            _ if sampling.uses_gradients => Lod::Gradients([GRADIENTS, GRADIENTS + 3].map(three)),
            _ => Lod::Quad,
        },
        bias: in_w(Level::Biased),
        clamp: Lanes::ZERO,
        reference: sampling.reference.map(|at| rows[at]),
    };
    texture.sample(
        &sample,
        wave.masks[Mask::Active],
        context,
        &mut wave.results,
    )?;
    if fetch.op == TextureOp::GetLod {
        wave.results.swap(0, 1);
    } else if sampling.gathers && wave.bound.chip.generation() == Generation::Evergreen {
        // Its Y, Z and X are the first three texels of the other chips.
        wave.results[..3].rotate_right(1);
    }
    Ok(())
}
