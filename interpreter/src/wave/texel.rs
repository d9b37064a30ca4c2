//! Formatted values in memory: the texels of storage images, and the elements of buffers.

use wavestep_ir::AddressSpace;

use super::Wave;
use crate::group::Group;
use crate::image::codec::{Channel, Codec, from_shared_exponent, to_shared_exponent};
use crate::memory::races::Use;
use crate::memory::{Direction, Pointee};
use crate::program::{Operand, Transfer};
use crate::register::{Datum, Register, lanes, ones};
use crate::report::{FaultKind, Stop};
use crate::stage::Packing;

/// The bytes of a texel that hold a channel.
fn bytes_of(channel: Channel) -> std::ops::Range<u32> {
    channel.start / 8..(channel.start + channel.width).div_ceil(8)
}

/// The last word of a buffer's descriptor.
#[derive(Clone, Copy)]
struct BufferFormat {
    word: u32,
    codec: Codec,
    /// As [`crate::stage::Texture::select`].
    select: [u8; 4],
    alignment: u64,
}

impl BufferFormat {
    /// That of a lane. `last` keeps it for the next, which mostly has the same.
    fn of(words: &Register, lane: usize, last: &mut Option<Self>) -> Result<Self, Stop> {
        let word = words.bits.at(lane) as u32;
        if let Some(known) = last.filter(|it| it.word == word) {
            return Ok(known);
        }
        let codec = Codec::of_buffer(word)?;
        let whole = codec.channels().next().filter(|it| it.is_whole());
        Ok(*last.insert(Self {
            word,
            codec,
            select: [0, 3, 6, 9].map(|start| [4, 5, 4, 4, 0, 1, 2, 3][word as usize >> start & 7]),
            alignment: whole.map_or(4, |it| it.width / 8).into(),
        }))
    }

    fn check_alignment(self, address: u64, lane: usize) -> Result<(), Stop> {
        if address.is_multiple_of(self.alignment) {
            return Ok(());
        }
        let bits = 8 * self.alignment;
        let message = format!("components of {bits} bits lie at the address {address:#x}");
        Err(Stop::new(FaultKind::Misaligned, message).in_lane(lane))
    }
}

impl Wave<'_> {
    fn load_bytes(
        &self,
        group: &Group,
        address: u64,
        size: u32,
        lane: usize,
    ) -> Result<Datum, Stop> {
        let start = (AddressSpace::GLOBAL, address);
        let place = (self.memory(group)).place(start, size.into(), lane, Direction::Load)?;
        self.search_races(group, lane, start, size.into(), &|_| Use::Load)?;
        Ok(place.read(8 * size))
    }

    /// The channels at `address`, of which only the `wanted` ones are read.
    pub(super) fn load_texel(
        &self,
        group: &Group,
        codec: Codec,
        address: u64,
        lane: usize,
        wanted: [bool; 4],
    ) -> Result<[Datum; 4], Stop> {
        let mut texel = codec.missing().map(|it| Datum::exact(it.into()));
        match codec.packing {
            Packing::Blocks(_) => return Err(Stop::unsupported("a compressed storage image")),
            Packing::SharedExponent => {
                let word = self.load_bytes(group, address, 4, lane)?;
                for (out, bits) in texel.iter_mut().zip(from_shared_exponent(word.bits as u32)) {
                    let datum = Datum::exact(bits.into()).open_if(word.has_open_bits());
                    *out = datum.poison_if(word.is_undefined());
                }
            }
            Packing::Channels(_) => {
                for (index, channel) in codec.channels().enumerate().filter(|it| wanted[it.0]) {
                    let bytes = bytes_of(channel);
                    let start = address + u64::from(bytes.start);
                    let mut code = self.load_bytes(group, start, bytes.len() as u32, lane)?;
                    if !channel.is_whole() {
                        let field = |bits: u128| bits >> (channel.start % 8) & ones(channel.width);
                        code = Datum {
                            bits: field(code.bits),
                            undef: field(code.undef),
                            poison: code.poison,
                            open: code.has_open_bits(),
                            ..Datum::default()
                        };
                    }
                    texel[index] = channel.load(code);
                }
            }
        }
        Ok(texel)
    }

    /// What each channel of a texel is given, so that a load through `select` gives `data` back.
    pub(super) fn channels_to_store(
        &self,
        data: &[Operand],
        select: [u8; 4],
        lane: usize,
    ) -> [Datum; 4] {
        [0, 1, 2, 3].map(|channel| {
            let source = select.iter().position(|&it| it == channel);
            source.map_or(Datum::exact(0), |at| self.registers.get(data[at]).get(lane))
        })
    }

    fn write_channels(&self, codec: Codec, place: Pointee, data: [Datum; 4]) {
        // Channels that share a byte share its marks.
        let mut bytes = [None::<Datum>; 16];
        for (channel, word) in codec.channels().zip(data) {
            let code = channel.store(word).bounded_if(self.is_bounding());
            if channel.is_whole() {
                place.after(channel.start / 8).write(channel.width, code);
                continue;
            }
            for at in bytes_of(channel) {
                let share = |bits: u128| bits << channel.start >> (8 * at) & 0xff;
                let byte = bytes[at as usize].get_or_insert_default();
                byte.bits |= share(code.bits);
                byte.undef |= share(code.undef);
                byte.poison |= code.poison;
                byte.open |= code.has_open_bits();
            }
        }
        for (at, byte) in (0..).zip(bytes) {
            if let Some(byte) = byte {
                place.after(at).write(8, byte);
            }
        }
    }

    pub(super) fn store_texel(
        &self,
        group: &Group,
        codec: Codec,
        address: u64,
        lane: usize,
        data: [Datum; 4],
    ) -> Result<(), Stop> {
        let start = (AddressSpace::GLOBAL, address);
        let place = (self.memory(group)).place(start, codec.bytes(), lane, Direction::Store)?;
        match codec.packing {
            Packing::Blocks(_) => return Err(Stop::unsupported("a compressed storage image")),
            Packing::SharedExponent => {
                let word = to_shared_exponent([0, 1, 2].map(|at| data[at].bits as u32));
                let is_undefined = data[..3].iter().any(|it| it.is_undefined());
                place.write(
                    32,
                    Datum::exact(word.into())
                        .open_if(true)
                        .poison_if(is_undefined),
                );
            }
            Packing::Channels(_) => self.write_channels(codec, place, data),
        }
        let stored = |index| Use::Store(Some(place.byte(index).bits));
        self.search_races(group, lane, start, codec.bytes(), &stored)
    }

    /// `args` is the element's address, and the last word of its descriptor.
    pub(super) fn load_format(&mut self, group: &Group, args: &[Operand]) -> Result<(), Stop> {
        let [addresses, words, _] = self.registers.first_three(args);
        self.steer_by(group, addresses, "an address")?;
        let (mut out, mut last) = (std::mem::take(&mut self.texel), None);
        let done = lanes(self.frame.active).try_for_each(|lane| {
            let (address, format) = (
                addresses.bits.at(lane),
                BufferFormat::of(words, lane, &mut last)?,
            );
            format.check_alignment(address, lane)?;
            let mut texel = [Datum::exact(0); 4];
            if address != 0 {
                let wanted = [0, 1, 2, 3].map(|it| format.select.contains(&it));
                texel = self.load_texel(group, format.codec, address, lane, wanted)?;
            }
            let is_open = addresses.marks.open_bits() >> lane & 1 != 0;
            for (out, select) in out.iter_mut().zip(format.select) {
                let datum = match select {
                    4 => Datum::exact(0),
                    5 => Datum::exact(format.codec.one().into()),
                    _ => texel[usize::from(select)],
                };
                out.set(lane, datum.open_if(is_open));
            }
            Ok(())
        });
        self.texel = out;
        done
    }

    /// `args` is as for [`Self::load_format`], and then four channels.
    pub(super) fn store_format(
        &self,
        group: &Group,
        to: &Transfer,
        args: &[Operand],
    ) -> Result<(), Stop> {
        let [addresses, words, _] = self.registers.first_three(args);
        self.steer_by(group, addresses, "an address")?;
        let mut last = None;
        for lane in lanes(self.frame.active) {
            let (address, format) = (
                addresses.bits.at(lane),
                BufferFormat::of(words, lane, &mut last)?,
            );
            if format.codec.is_scaled {
                return Err(Stop::unsupported("a store in a scaled number format"));
            }
            format.check_alignment(address, lane)?;
            if address != 0 {
                let data = self.channels_to_store(&args[2..], format.select, lane);
                self.store_texel(group, format.codec, address, lane, data)?;
            }
        }
        self.open_destination(group, to, addresses.marks.open_bits(), "an address");
        Ok(())
    }
}
