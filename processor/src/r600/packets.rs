//! The packets that only this family has, and the state that no register shows: the context of
//! dispatches, the border colours and the global data share (GDS).

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use wavestep_emulator::Gds;

use super::shader::SAMPLERS;
use super::*;
use crate::events::timestamp;
use crate::host::{Done, invalid, unsupported};
use crate::memory::{address, halves};
use crate::packet::{Opcode, Packet, bits};
use crate::processor::Run;

/// Since Evergreen, each stage has registers for a sampler's number and for four channels.
const BORDER_REGISTERS: u32 = 5;
const UNITS: u32 = 6;

/// The first dwords of GDS also have registers.
const APPEND_COUNTERS: u32 = 12;

/// `CP_DMA`'s selects, in its second dword.
const FROM_DATA: u32 = 2 << 29;
const TO_GDS: u32 = 1 << 20;

/// The dwords of the context registers. Dispatches have a context of their own, which is kept after them.
const CONTEXT_DWORDS: u32 = 0x400;

/// What is added to the numbers of the registers that a packet sets.
pub(crate) fn context_offset(registers: &Registers, packet: Packet<'_>) -> u32 {
    let has_two = registers.chip().is_r600_family() && !is_early(registers);
    CONTEXT_DWORDS
        * u32::from(has_two && packet.is_compute && packet.opcode == Opcode::SET_CONTEXT_REG)
}

/// Exchanges the context of draws with that of dispatches.
pub(super) fn swap_contexts(registers: &mut Registers) -> Done {
    registers
        .run(0x2_8000 / 4, 2 * CONTEXT_DWORDS as usize)?
        .rotate_left(CONTEXT_DWORDS as usize);
    Ok(())
}

/// Since Evergreen, the colour of each stage and sampler that has been given one.
#[derive(Clone, Default)]
pub(crate) struct Borders(BTreeMap<[u32; 2], [u32; 4]>);

impl Borders {
    /// Follows a write to the registers with these numbers, which count dwords.
    pub fn note(&mut self, registers: &Registers, written: Range<u32>) {
        if !registers.chip().is_r600_family() || is_early(registers) {
            return;
        }
        let first = registers.address(late::TD_PS_BORDER_COLOR_INDEX) / 4;
        for at in written
            .filter_map(|it| it.checked_sub(first))
            .take_while(|&it| it < UNITS * BORDER_REGISTERS)
        {
            let get = |at: u32| registers.get(late::TD_PS_BORDER_COLOR_INDEX.at(at));
            if let Some(channel) = (at % BORDER_REGISTERS).checked_sub(1) {
                let sampler = bits(get(at - channel - 1), 0, 5);
                self.0.entry([at / BORDER_REGISTERS, sampler]).or_default()[channel as usize] =
                    get(at);
            }
        }
    }

    /// That of each of a stage's samplers.
    pub(super) fn of_unit(&self, registers: &Registers, unit: u32) -> Vec<[u32; 4]> {
        let color = |sampler: u32| {
            if is_early(registers) {
                [0, 1, 2, 3].map(|at| {
                    registers
                        .get(early::TD_PS_SAMPLER0_BORDER_RED.at(0x80 * unit + 4 * sampler + at))
                })
            } else {
                self.0.get(&[unit, sampler]).copied().unwrap_or_default()
            }
        };
        (0..SAMPLERS).map(color).collect()
    }

    /// Those that set them again.
    pub fn packets(&self, registers: &Registers) -> Vec<u32> {
        let first = (registers.address(late::TD_PS_BORDER_COLOR_INDEX) - 0x8000) / 4;
        let mut packets = Vec::new();
        for (&[unit, sampler], color) in &self.0 {
            packets.extend(
                Opcode::SET_CONFIG_REG
                    .with(&[&[first + BORDER_REGISTERS * unit, sampler], &color[..]].concat()),
            );
        }
        packets
    }
}

/// The packets that fill GDS again.
pub(crate) fn gds_packets(gds: &Gds) -> Vec<u32> {
    let values = gds
        .used()
        .unwrap_or_default()
        .iter()
        .map(|it| it.load(Relaxed));
    let mut packets = Vec::new();
    for (offset, value) in (0..).step_by(4).zip(values).filter(|it| it.1 != 0) {
        packets.extend(Opcode::CP_DMA.with(&[value, FROM_DATA | TO_GDS, offset, 0, 4]));
    }
    packets
}

impl Run<'_> {
    /// Whether a packet that both families have reaches GDS on this one.
    pub fn reaches_gds(&self, packet: Packet<'_>) -> bool {
        let has_it = self.processor.chip.is_r600_family() && !is_early(self.registers());
        match (packet.opcode, packet.body) {
            (Opcode::CP_DMA, [_, control, ..]) => has_it && control & 3 << 20 == TO_GDS,
            (Opcode::EVENT_WRITE_EOS, [_, _, control, ..]) => has_it && control >> 29 < 2,
            _ => false,
        }
    }

    fn gds(&self, first: u32, count: u32) -> Done<&[AtomicU32]> {
        match self
            .processor
            .gds
            .words()
            .get(first as usize..)
            .and_then(|it| it.get(..count as usize))
        {
            Some(words) => Ok(words),
            None => invalid(format!("GDS has no {count} dwords from {first}")),
        }
    }

    /// The one that the register with this number stands for.
    fn append_counter(&self, register: u32) -> Done<&[AtomicU32]> {
        match register.checked_sub(self.registers().address(late::GDS_APPEND_COUNT_0) / 4) {
            Some(number @ ..APPEND_COUNTERS) => self.gds(number, 1),
            _ => invalid(format!(
                "the register at {:#x} is no append counter",
                4 * u64::from(register)
            )),
        }
    }

    pub fn move_gds(&mut self, packet: Packet<'_>) -> Done {
        let (words, values) = match packet.opcode {
            Opcode::EVENT_WRITE_EOS => {
                let [_, low, high, source] = packet.fields()?;
                let words = if high >> 29 == 0 {
                    self.append_counter(source)?
                } else {
                    self.gds(bits(source, 0, 16), source >> 16)?
                };
                return self.memory.write(
                    address(low, high),
                    &Vec::from_iter(words.iter().map(|it| it.load(Relaxed))),
                );
            }
            Opcode::SET_APPEND_CNT => {
                let [control, low, high] = packet.fields()?;
                let values = match bits(control, 0, 2) {
                    0 => vec![low],
                    3 => self.memory.dwords(address(low, high), 1)?,
                    source => return unsupported(format!("SET_APPEND_CNT from source {source}")),
                };
                (self.append_counter(0x2_8000 / 4 + (control >> 16))?, values)
            }
            _ => {
                let [low, control, offset, _, command] = packet.fields()?;
                let count = bits(command, 0, 21) / 4;
                let values = match control & 3 << 29 {
                    _ if !(offset | command).is_multiple_of(4) => {
                        return unsupported("DMA to a part of a dword of GDS");
                    }
                    0 => self.memory.dwords(address(low, control), count)?,
                    FROM_DATA => vec![low; count as usize],
                    _ => return unsupported("DMA within GDS"),
                };
                (self.gds(offset / 4, count)?, values)
            }
        };
        for (word, value) in words.iter().zip(values) {
            word.store(value, Relaxed);
        }
        Ok(())
    }

    pub fn write_memory(&mut self, packet: Packet<'_>) -> Done {
        let [low, control, value_low, value_high] = packet.fields()?;
        let values = if bits(control, 16, 1) == 0 {
            [value_low, value_high]
        } else {
            halves(timestamp())
        };
        self.memory.write(
            address(low, control),
            &values[..2 - bits(control, 18, 1) as usize],
        )
    }

    /// Each end is a register or memory.
    pub fn copy_dword(&mut self, packet: Packet<'_>) -> Done {
        let [control, low, high, to_low, to_high] = packet.fields()?;
        let [value] = if control & 1 == 0 {
            [self.processor.registers.run(low, 1)?[0]]
        } else {
            self.memory.read(address(low, high))?
        };
        if control & 2 == 0 {
            self.processor.registers.run(to_low, 1)?[0] = value;
            return Ok(());
        }
        self.memory.write(address(to_low, to_high), &[value])
    }
}
