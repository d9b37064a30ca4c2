//! The steps that only a shader has.

use super::Wave;
use crate::bounds::Bounding;
use crate::bounds::interval::Interval;
use crate::group::Group;
use crate::lane::format::Format;
use crate::memory::{Direction, resolve};
use crate::program::{Graphics, Lod, Operand, TextureAccess};
use crate::register::{Datum, Register, lanes, signed};
use crate::report::{FaultKind, Stop};
use crate::stage::{Sampler, Texture};
use wavestep_ir::AddressSpace;
use wavestep_job::{Export, WaveInputs};

/// The components of each buffer data format whose components are alike, and their bits.
const FORMATS: [(u32, usize, u32); 10] = [
    (1, 1, 8),
    (2, 1, 16),
    (3, 2, 8),
    (4, 1, 32),
    (5, 2, 16),
    (10, 4, 8),
    (11, 2, 32),
    (12, 4, 16),
    (13, 3, 32),
    (14, 4, 32),
];

/// What a component of `width` bits becomes under a descriptor's number format.
fn convert(bits: u128, width: u32, number: u32) -> Option<u32> {
    let (plain, extended) = (bits as f32, signed(bits, width) as f32);
    let greatest = ((1u64 << width) - 1) as f32;
    let float = match number {
        _ if width == 32 => return Some(bits as u32),
        0 => plain / greatest,
        1 => (extended / (greatest / 2.0).floor()).max(-1.0),
        2 => plain,
        3 => extended,
        4 => return Some(bits as u32),
        5 => return Some(signed(bits, width) as u32),
        7 if width == 16 => Format::of_width(width)?.decode(bits) as f32,
        _ => return None,
    };
    Some(float.to_bits())
}

impl<'a> Wave<'a> {
    pub(super) fn inputs(&self, group: &Group) -> Option<&'a WaveInputs> {
        let wavefronts = self.launch.dispatch.job.wavefronts.as_ref()?;
        wavefronts.get(group.number as usize)
    }

    pub(super) fn graphics(
        &mut self,
        group: &Group,
        step: Graphics,
        args: &[Operand],
    ) -> Result<(), Stop> {
        let (active, [first, ..]) = (self.frame.active, self.registers.first_three(args));
        match step {
            Graphics::IsLive => self.result.fill(|lane| self.outputs.live >> lane & 1),
            Graphics::Parameter {
                attribute,
                corner,
                channel,
            } => {
                let quads = self.inputs(group).map_or(&[][..], |it| &it.quads);
                let read =
                    |lane: usize| Some(quads.get(lane / 4)?.get(attribute)?[corner][channel]);
                self.result.fill(|lane| read(lane).unwrap_or(0).into());
            }
            Graphics::Export { target, channel } => {
                self.outputs.exports.push(Export {
                    target,
                    channel,
                    lanes: active,
                    values: *first.bits.view(&mut None),
                });
                let marked = (first.marks.any() & active != 0).then(|| Box::new(first.clone()));
                self.marks.exports.push(marked);
            }
            Graphics::Discard { ends } => {
                self.steer_by(group, first, "a discard")?;
                let discarded = active & !first.bits.truth();
                self.marks.uncertain |= first.marks.open_bits() & active;
                self.outputs.live &= !discarded;
                for frame in self
                    .callers
                    .iter_mut()
                    .chain([&mut self.frame])
                    .filter(|_| ends)
                {
                    frame.active &= !discarded;
                }
            }
            Graphics::Channel(channel) => self.result.copy(&self.texel[channel], u64::MAX),
            Graphics::LoadFormat => self.load_format(group, args)?,
            Graphics::Texture(access) => self.texture(access, args)?,
        }
        Ok(())
    }

    /// `args` is the element's address, and the last word of its descriptor.
    fn load_format(&mut self, group: &Group, args: &[Operand]) -> Result<(), Stop> {
        let [addresses, descriptor, _] = self.registers.first_three(args);
        self.steer_by(group, addresses, "an address")?;
        let mut texel = std::mem::take(&mut self.texel);
        for lane in lanes(self.frame.active) {
            let (address, fields) = (addresses.bits.at(lane), descriptor.bits.at(lane) as u32);
            let (data, number) = (fields >> 15 & 15, fields >> 12 & 7);
            let refusal =
                || Stop::unsupported(&format!("data format {data} with number format {number}"));
            let format = FORMATS.iter().find(|format| format.0 == data);
            let &(_, count, width) = format.ok_or_else(refusal)?;
            if !address.is_multiple_of((width / 8).into()) {
                let message =
                    format!("components of {width} bits are loaded from the address {address:#x}");
                return Err(Stop::new(FaultKind::Misaligned, message).in_lane(lane));
            }
            let one = if matches!(number, 4 | 5) {
                1
            } else {
                1f32.to_bits()
            };
            for (channel, out) in texel.iter_mut().enumerate() {
                let datum = match (fields >> (3 * channel) & 7) as usize {
                    select @ 4.. if select - 4 < count && address != 0 => {
                        let start = address + (select as u64 - 4) * u64::from(width / 8);
                        let start = resolve(AddressSpace::GLOBAL, start);
                        let memory = self.memory(group);
                        let place =
                            memory.place(start, (width / 8).into(), lane, Direction::Load)?;
                        let datum = place.read(width);
                        let bits = convert(datum.bits, width, number).ok_or_else(refusal)?;
                        Datum::exact(bits.into())
                            .open_if(datum.has_open_bits())
                            .poison_if(datum.is_undefined())
                    }
                    1 => Datum::exact(one.into()),
                    7 if address != 0 => Datum::exact(one.into()),
                    _ => Datum::exact(0),
                };
                out.set(lane, datum.open_if(addresses.get(lane).has_open_bits()));
            }
        }
        self.texel = texel;
        Ok(())
    }

    /// `args` is two coordinates, four numbers that choose the level, and the descriptors.
    fn texture(&mut self, access: TextureAccess, args: &[Operand]) -> Result<(), Stop> {
        let args: Vec<&Register> = args.iter().map(|&arg| self.registers.get(arg)).collect();
        let active = self.frame.active;
        let bound = &self.launch.dispatch.textures;
        let first = active.trailing_zeros() as usize;
        let words: Vec<_> = args[6..]
            .iter()
            .map(|arg| arg.bits.at(first) as u32)
            .collect();
        let unbound = |what| {
            Stop::new(
                FaultKind::OutOfBounds,
                format!("the draw binds no {what} with this descriptor"),
            )
        };
        let texture = bound.images.iter().find(|it| it.0 == words[..8]);
        let texture = &texture.ok_or_else(|| unbound("texture"))?.1;
        let mut samplers = bound.samplers.iter();
        let sampler = samplers.find(|it| it.0 == words[8..]).map(|it| it.1);
        let word = |arg: usize, lane: usize| args[arg].bits.at(lane) as u32;
        let pair = |arg: usize, lane| [arg, arg + 1].map(|arg| f32::from_bits(word(arg, lane)));
        let marks = |of: fn(&Register) -> u64| args.iter().fold(0, |all, arg| all | of(arg));
        let open = marks(|arg| arg.marks.open_bits());
        let unbounded = marks(|arg| arg.marks.open | arg.marks.any_nan);
        let is_bounding = self.launch.options.bounding != Bounding::None;
        let undefined = marks(|arg| arg.marks.poison | arg.marks.unusual);
        // How exact the weights of a filter are is up to the hardware.
        let is_filtered = sampler.is_some_and(|it| it.blends_texels || it.blends_levels.is_some());
        let open = if is_filtered { u64::MAX } else { open };
        for lane in lanes(active) {
            let (level, mut sources) = (texture.levels.get(word(2, lane) as usize), 1 << lane);
            let channels = match access {
                TextureAccess::Size => {
                    let [width, height] = level.map_or([0; 2], |level| level.size);
                    [
                        width,
                        height,
                        level.is_some().into(),
                        texture.levels.len() as u32,
                    ]
                }
                TextureAccess::Load => {
                    let texel = level.and_then(|it| it.texel([word(0, lane), word(1, lane)]));
                    texel.unwrap_or_default().map(f32::to_bits)
                }
                TextureAccess::Sample(detail) => {
                    let sampler = sampler.ok_or_else(|| unbound("sampler"))?;
                    let given = f64::from(pair(2, lane)[0]);
                    let level = match detail {
                        Lod::Unnormalized => None,
                        Lod::Level => Some(given),
                        Lod::Steps => {
                            Some(texture.level_of_detail([2, 4].map(|at| pair(at, lane))))
                        }
                        Lod::Implicit if sampler.blends_levels.is_none() => Some(0.0),
                        Lod::Implicit => {
                            let (corner, [s, t]) = (lane & !3, pair(0, lane & !3));
                            let ends = [1, 2].map(|next| pair(0, corner + next));
                            sources |= 0b111 << corner;
                            Some(given + texture.level_of_detail(ends.map(|[x, y]| [x - s, y - t])))
                        }
                    };
                    texture
                        .sample(sampler, pair(0, lane), level)
                        .map(f32::to_bits)
                }
            };
            let is_open = (open | !active) & sources != 0;
            let bounds = match (access, sampler) {
                _ if !is_bounding || !is_open => None,
                _ if (unbounded | undefined | !active) & sources != 0 => None,
                (TextureAccess::Sample(detail), Some(sampler)) => {
                    sample_bounds(texture, sampler, detail, &args, lane)
                }
                _ => None,
            };
            for (channel, out) in self.texel.iter_mut().enumerate() {
                let likely = Datum::exact(channels[channel].into()).open_if(is_open);
                let datum = bounds.map_or(likely, |it| it[channel].bound(likely, Format::Single));
                out.set(lane, datum.poison_if(undefined & active & sources != 0));
            }
        }
        Ok(())
    }
}

/// All that a lane may sample, where `args` are those of [`Wave::texture`] and none is open.
fn sample_bounds(
    texture: &Texture,
    sampler: Sampler,
    detail: Lod,
    args: &[&Register],
    lane: usize,
) -> Option<[Interval; 4]> {
    let number = |arg: usize, lane: usize| Interval::of(args[arg].get(lane), Format::Single);
    let pair = |arg: usize, lane: usize| Some([number(arg, lane)?, number(arg + 1, lane)?]);
    let combine = |a: Interval, b: Interval, sign: f64| {
        Interval::of_corners([a, b, Interval::point(sign)], |[a, b, sign]| a + sign * b)
    };
    let level = match detail {
        Lod::Unnormalized => None,
        Lod::Level => Some(number(2, lane)?),
        Lod::Steps => Some(texture.level_of_detail_bounds([pair(2, lane)?, pair(4, lane)?])?),
        Lod::Implicit if sampler.blends_levels.is_none() => Some(Interval::point(0.0)),
        Lod::Implicit => {
            let corner = lane & !3;
            let step = |next: usize| {
                let ([s, t], [x, y]) = (pair(0, corner)?, pair(0, corner + next)?);
                Some([combine(x, s, -1.0)?, combine(y, t, -1.0)?])
            };
            let own = texture.level_of_detail_bounds([step(1)?, step(2)?])?;
            Some(combine(number(2, lane)?, own, 1.0)?)
        }
    };
    texture.sample_bounds(sampler, pair(0, lane)?, level)
}
