//! The steps for images: finding what descriptors stand for, and texels by their coordinates.

use wavestep_ir::image::{ImageCall, ImageOp, ImageOperands};

use super::{Wave, sample};
use crate::bounds::interval::Interval;
use crate::group::Group;
use crate::image::bounds::hull_over;
use crate::image::filter::Unit;
use crate::image::texels::Texels;
use crate::program::{Operand, Transfer, image_args};
use crate::register::{Datum, LANES, Mask, Register, lanes};
use crate::report::{FaultKind, Stop};
use crate::row::mask_of;
use crate::stage::{Level, Texture};

/// A call, with its operands.
#[derive(Clone, Copy)]
struct Access<'a> {
    call: ImageCall,
    operands: ImageOperands<'a, Operand>,
    /// As [`image_args`] says.
    args: &'a [Operand],
}

impl<'a> Access<'a> {
    fn new(call: ImageCall, args: &'a [Operand]) -> Self {
        let operands = call.operands(&args[image_args::OPERANDS]);
        Self {
            call,
            operands: operands.expect("the module is verified"),
            args,
        }
    }
}

fn unbound(what: &str) -> Stop {
    let message = format!("no {what} is bound with this descriptor");
    Stop::new(FaultKind::OutOfBounds, message)
}

impl<'a> Wave<'a> {
    fn word(&self, operand: Operand, lane: usize) -> u32 {
        self.registers.get(operand).bits.at(lane) as u32
    }

    /// The lanes in which any of `operands` is open, and those in which any is undefined.
    fn doubts(&self, operands: &[Operand]) -> [Mask; 2] {
        let marks = operands.iter().map(|&it| self.registers.get(it).marks);
        marks.fold([0; 2], |[open, undefined], it| {
            [open | it.open_bits(), undefined | it.poison | it.unusual]
        })
    }

    /// Calls `visit` for each set of active lanes that share their descriptors, with their texture.
    fn for_each_texture(
        &self,
        access: Access,
        mut visit: impl FnMut(&'a Texture, Mask) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let mut rest = self.frame.active;
        while let Some(first) = lanes(rest).next() {
            let mut alike = rest;
            for &word in &access.args[image_args::DESCRIPTORS] {
                let mut spare = None;
                let words = self.registers.get(word).bits.view::<u32>(&mut spare);
                alike &= mask_of(|lane| words[lane] == words[first]);
            }
            let key =
                std::array::from_fn(|at| self.word(access.args[image_args::IMAGE][at], first));
            let images = &self.launch.dispatch.textures.images;
            let found = images.iter().find(|it| it.0 == key);
            let done = found
                .ok_or_else(|| unbound("texture"))
                .and_then(|(_, texture)| {
                    texture.check(access.call.dim)?;
                    visit(texture, alike)
                });
            done.map_err(|stop| Stop {
                lane: stop.lane.or(Some(first)),
                ..stop
            })?;
            rest &= !alike;
        }
        Ok(())
    }

    /// Leaves four channels in `self.texel`.
    pub(super) fn image(
        &mut self,
        group: &Group,
        call: ImageCall,
        args: &[Operand],
    ) -> Result<(), Stop> {
        let access = Access::new(call, args);
        let mut out = std::mem::take(&mut self.texel);
        out.iter_mut().for_each(|it| it.fill(|_| 0));
        let done = self.for_each_texture(access, |texture, mask| match call.op {
            ImageOp::Sample(_) | ImageOp::QueryLod => self.sample(access, texture, mask, &mut out),
            ImageOp::Size => {
                self.image_size(access, texture, mask, &mut out);
                Ok(())
            }
            _ => self.load_image(group, access, texture, mask, &mut out),
        });
        let [open, undefined] = self.doubts(&args[image_args::DESCRIPTORS]);
        for channel in &mut out {
            channel.marks.open |= open;
            channel.marks.poison |= undefined;
        }
        self.texel = out;
        done
    }

    fn sample(
        &self,
        access: Access,
        texture: &Texture,
        mask: Mask,
        out: &mut [Register],
    ) -> Result<(), Stop> {
        let first = mask.trailing_zeros() as usize;
        let key = std::array::from_fn(|at| self.word(access.args[image_args::SAMPLER][at], first));
        let samplers = &self.launch.dispatch.textures.samplers;
        let found = samplers.iter().find(|it| it.0 == key);
        let sampler = found.ok_or_else(|| unbound("sampler"))?.1;
        let is_normalized = self.word(access.operands.sampler[1], first) == 0;
        let call = sample::Call {
            unit: Unit::new(texture, sampler, access.call.dim, is_normalized)?,
            op: access.call.op,
            operands: access.operands,
            registers: &self.registers,
            active: self.frame.active,
            is_bounding: self.is_bounding(),
        };
        call.run(mask, out)
    }

    fn image_size(&self, access: Access, texture: &Texture, mask: Mask, out: &mut [Register]) {
        for lane in lanes(mask) {
            let level = self.registers.get(access.operands.level[0]).get(lane);
            let size = texture.size(access.call.dim, level.bits as u32);
            for (channel, (out, size)) in out.iter_mut().zip(size).enumerate() {
                let is_open = size.is_none() || level.has_open_bits() && channel < 3;
                let datum = Datum::exact(size.unwrap_or(1).into()).open_if(is_open);
                out.set(lane, datum.poison_if(level.is_undefined()));
            }
        }
    }

    /// A lane's coordinates, and its level.
    fn coordinates(&self, access: Access, lane: usize) -> ([u32; 4], u32) {
        let word = |operand: Option<&Operand>| operand.map_or(0, |&it| self.word(it, lane));
        let coordinates = std::array::from_fn(|at| word(access.operands.coordinates.get(at)));
        (coordinates, word(access.operands.level.first()))
    }

    fn texel_at<'t>(
        &self,
        access: Access,
        texture: &'t Texture,
        lane: usize,
    ) -> Option<(&'t Level, [u32; 3])> {
        let (coordinates, level) = self.coordinates(access, lane);
        texture.texel_at(access.call.dim, coordinates, level)
    }

    /// The address of a lane's texel in a storage image, unless it lies outside.
    fn texel_address(&self, access: Access, texture: &Texture, lane: usize) -> Option<u64> {
        let (level, place) = self.texel_at(access, texture, lane)?;
        Some(level.offset(place, texture.codec().bytes()))
    }

    /// All that a lane may load from a texture, where its place within a layer has a bound.
    fn load_range(
        &self,
        access: Access,
        texture: &Texture,
        texels: &Texels,
        lane: usize,
    ) -> Option<[Interval; 4]> {
        let axes = access.call.dim.axes();
        let mut ends = [[0.0; 3]; 2];
        for (index, &operand) in access.operands.address.iter().enumerate() {
            let datum = self.registers.get(operand).get(lane);
            let [low, high] = datum.ends();
            if datum.has_open_bits() && (datum.bound.is_none() || index >= axes || low >> 31 != 0) {
                return None;
            }
            if index < axes {
                (ends[0][index], ends[1][index]) = (low as f64, high as f64);
            }
        }
        let (mut coordinates, level) = self.coordinates(access, lane);
        hull_over(ends, |place| {
            coordinates[..axes].copy_from_slice(&place.map(|it| it as u32)[..axes]);
            let found = texture.texel_at(access.call.dim, coordinates, level);
            found.map_or([Interval::point(0.0); 4], |(level, place)| {
                let constants = [0.0, 1.0].map(Interval::point);
                texture.selected(texels.range(level, place), constants)
            })
        })
    }

    fn load_image(
        &self,
        group: &Group,
        access: Access,
        texture: &Texture,
        mask: Mask,
        out: &mut [Register],
    ) -> Result<(), Stop> {
        let (codec, texels) = (texture.codec(), Texels::of(texture));
        let [open, undefined] = self.doubts(access.operands.address);
        let constants = [0, codec.one()];
        for lane in lanes(mask) {
            let is_open = open >> lane & 1 != 0;
            let channels = if let Some(texels) = &texels {
                let words = self
                    .texel_at(access, texture, lane)
                    .map_or([0; 4], |(level, place)| {
                        texture.selected(texels.words(level, place), constants)
                    });
                if is_open || !texels.is_exact() {
                    let range = self.load_range(access, texture, texels, lane);
                    [0, 1, 2, 3].map(|at| codec.datum(words[at], range.map(|it| it[at])))
                } else {
                    words.map(|it| Datum::exact(it.into()))
                }
            } else if let Some(address) = self.texel_address(access, texture, lane) {
                let texel = self.load_texel(group, codec, address, lane, [true; 4])?;
                let channels = texture.selected(texel, constants.map(|it| Datum::exact(it.into())));
                channels.map(|it| it.open_if(is_open))
            } else {
                [Datum::exact(0).open_if(is_open); 4]
            };
            for (out, datum) in out.iter_mut().zip(channels) {
                let datum = datum.bounded_if(self.is_bounding());
                out.set(lane, datum.poison_if(undefined >> lane & 1 != 0));
            }
        }
        Ok(())
    }

    /// Checks the operands that choose what is written, and gives the lanes in which they are open.
    fn steer_write(&self, group: &Group, access: Access) -> Result<Mask, Stop> {
        let (mut open, writing) = (0, self.frame.active & self.outputs.live);
        for &operand in access.args[image_args::IMAGE]
            .iter()
            .chain(access.operands.address)
        {
            let register = self.registers.get(operand);
            self.steer_lanes_by(group, register, writing, "the place of a texel")?;
            open |= register.marks.open_bits();
        }
        Ok(open & writing)
    }

    pub(super) fn store_image(
        &self,
        group: &Group,
        call: ImageCall,
        to: &Transfer,
        args: &[Operand],
    ) -> Result<(), Stop> {
        let access = Access::new(call, args);
        let open = self.steer_write(group, access)?;
        self.for_each_texture(access, |texture, mask| {
            check_storage(texture)?;
            for lane in lanes(mask) {
                if let Some(address) = self.texel_address(access, texture, lane) {
                    let data =
                        self.channels_to_store(&args[image_args::DATA], texture.select, lane);
                    self.store_texel(group, texture.codec(), address, lane, data)?;
                }
            }
            Ok(())
        })?;
        self.open_destination(group, to, open, "the place of a texel");
        Ok(())
    }

    /// Gives the address of each lane's texel of `width` bits, or 0 outside the image.
    pub(super) fn atomic_address(
        &mut self,
        group: &Group,
        call: ImageCall,
        width: u32,
        args: &[Operand],
    ) -> Result<(), Stop> {
        let access = Access::new(call, args);
        let mut addresses = [0; LANES];
        self.for_each_texture(access, |texture, mask| {
            check_storage(texture)?;
            let bits = 8 * texture.codec().bytes();
            if bits != width.into() {
                let message = format!("an atomic of {width} bits is used on texels of {bits}");
                return Err(Stop::new(FaultKind::WrongImage, message));
            }
            for lane in lanes(mask) {
                addresses[lane] = self.texel_address(access, texture, lane).unwrap_or(0);
            }
            Ok(())
        })?;
        let open = self.steer_write(group, access)?;
        self.result.fill(|lane| addresses[lane]);
        self.result.marks.open = open;
        Ok(())
    }
}

fn check_storage(texture: &Texture) -> Result<(), Stop> {
    if texture.bytes.is_none() {
        return Ok(());
    }
    let message = "a texture that is not a storage image is written to";
    Err(Stop::new(FaultKind::ReadOnly, message))
}
