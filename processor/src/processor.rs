//! Walks a submission's packets, and keeps what they leave behind.

use std::borrow::Cow;

use wavestep_emulator::Gds;
use wavestep_graphics::Frame;
use wavestep_isa::Chip;
use wavestep_job::Region;

use crate::draw::{IndexBuffer, Streamout};
use crate::events::Counters;
use crate::host::{Done, Host, Stop, invalid};
use crate::memory::{AddressSpace, address};
use crate::packet::{Opcode, Packet, bits};
use crate::r600::{Borders, context_offset, gds_packets};
use crate::registers::Registers;
use crate::surface::Surface;

/// A submission's buffer may call another, which may not call a third.
const MAX_DEPTH: u32 = 2;

/// Chains longer than this are taken for loops.
const MAX_CHAIN: u32 = 1 << 16;

/// Some packets.
#[derive(Clone, Copy)]
pub enum Submission<'a> {
    /// They are in GPU memory.
    Indirect {
        /// That of the first.
        address: u64,
        /// Of all together.
        dwords: u32,
    },
    /// They are here.
    Inline(&'a [u32]),
}

/// The command processor of one ring.
#[derive(Clone)]
pub struct Processor {
    pub(crate) chip: Chip,
    pub(crate) registers: Registers,
    pub(crate) indices: IndexBuffer,
    pub(crate) instances: u32,
    /// Where indirect draws and dispatches find their arguments.
    pub(crate) indirect_base: u64,
    /// Whether predicated packets run.
    pub(crate) predicate: bool,
    pub(crate) counters: Counters,
    pub(crate) streamout: Streamout,
    pub(crate) borders: Borders,
    pub(crate) gds: Gds,
    /// The last draw's, which the next one uses again.
    pub(crate) frame: Frame,
    /// The first colour target of the last draw, with the layer and the size that it drew.
    pub(crate) drawn: Option<(Surface, u32, [u32; 2])>,
}

/// A processor at work on one submission. Each module adds the methods for its own packets.
pub(crate) struct Run<'a> {
    pub processor: &'a mut Processor,
    pub memory: &'a AddressSpace<'a>,
    pub host: &'a mut dyn Host,
}

/// What comes after a packet.
enum Next {
    Following,
    Skip(u32),
    Chain(u64, u32),
}

impl Processor {
    /// With every register zero.
    pub fn new(chip: Chip) -> Self {
        Self {
            chip,
            registers: Registers::new(chip),
            indices: IndexBuffer::default(),
            instances: 1,
            indirect_base: 0,
            predicate: true,
            counters: Counters::default(),
            streamout: Streamout::default(),
            borders: Borders::default(),
            gds: Gds::default(),
            frame: Frame::default(),
            drawn: None,
        }
    }

    /// Runs packets on this memory, and says whether it came to their end.
    pub fn submit(
        &mut self,
        submission: Submission<'_>,
        regions: &[Region<'_>],
        host: &mut dyn Host,
    ) -> bool {
        let done = AddressSpace::new(regions).and_then(|memory| {
            Run {
                processor: self,
                memory: &memory,
                host,
            }
            .buffer(submission, 1)
        });
        done.map_err(|why| host.stop(why)).is_ok()
    }

    /// The size of the last draw's first colour target as far as its scissor, and its pixels row by row.
    pub fn picture(&self, regions: &[Region<'_>]) -> Option<([u32; 2], Vec<[u32; 4]>)> {
        let (surface, layer, [width, height]) = self.drawn.filter(|it| !it.2.contains(&0))?;
        let memory = AddressSpace::new(regions).ok()?;
        let layer = surface.layer(&memory, layer, height).ok()?;
        let pixels = (0..height).flat_map(|y| (0..width).map(move |x| layer.resolve([x, y])));
        Some(([width, height], pixels.collect()))
    }

    /// The packets that bring a new processor to this state.
    pub(crate) fn packets(&self) -> Vec<u32> {
        let mut packets = Vec::new();
        for (opcode, _) in Opcode::all(self.chip) {
            let Some(addresses) = opcode.registers(self.chip.generation()) else {
                continue;
            };
            for (offset, chunk) in (0..)
                .step_by(16)
                .zip(self.registers.within(addresses).chunks(16))
            {
                if chunk.iter().any(|&it| it != 0) {
                    packets.extend(opcode.with(&[&[offset], chunk].concat()));
                }
            }
        }
        packets.extend(self.streamout.packets());
        packets.extend(self.borders.packets(&self.registers));
        if self.chip.is_r600_family() {
            packets.extend(gds_packets(&self.gds));
        }
        packets
    }
}

impl Run<'_> {
    pub fn registers(&self) -> &Registers {
        &self.processor.registers
    }

    fn buffer(&mut self, mut submission: Submission<'_>, depth: u32) -> Done {
        'chain: for _ in 0..MAX_CHAIN {
            let dwords = match submission {
                Submission::Indirect { address, dwords } => {
                    Cow::Owned(self.memory.dwords(address, dwords)?)
                }
                Submission::Inline(dwords) => Cow::Borrowed(dwords),
            };
            let mut stream = &*dwords;
            while !stream.is_empty() {
                let packet = Packet::take(&mut stream, self.processor.chip)?;
                let Some(packet) =
                    packet.filter(|it| self.processor.predicate || !it.is_predicated)
                else {
                    continue;
                };
                match self
                    .packet(packet, depth)
                    .map_err(|why| why.within(packet.opcode))?
                {
                    Next::Following => {}
                    Next::Skip(count) => stream = stream.get(count as usize..).unwrap_or_default(),
                    Next::Chain(address, dwords) => {
                        submission = Submission::Indirect { address, dwords };
                        continue 'chain;
                    }
                }
            }
            return Ok(());
        }
        invalid(format!(
            "more than {MAX_CHAIN} indirect buffers are chained"
        ))
    }

    fn packet(&mut self, packet: Packet<'_>, depth: u32) -> Done<Next> {
        use Opcode::*;
        match packet.opcode {
            INDIRECT_BUFFER | INDIRECT_BUFFER_SI => {
                let [low, high, control] = packet.fields()?;
                let (address, dwords) = (address(low, high), bits(control, 0, 20));
                if bits(control, 20, 1) != 0 {
                    return Ok(Next::Chain(address, dwords));
                } else if depth == MAX_DEPTH {
                    return invalid("indirect buffers nest only two deep");
                }
                self.buffer(Submission::Indirect { address, dwords }, depth + 1)?;
            }
            COND_EXEC => {
                let [low, high, _, count] = packet.fields()?;
                if self.memory.read(address(low, high))? == [0] {
                    return Ok(Next::Skip(bits(count, 0, 14)));
                }
            }
            // Nothing is in flight or cached, and no register is shadowed.
            NOP | PFP_SYNC_ME | SURFACE_SYNC | ACQUIRE_MEM | CONTEXT_CONTROL => {}
            DEALLOC_STATE | START_3D_CMDBUF | STRMOUT_BASE_UPDATE | SURFACE_BASE_UPDATE => {}
            CLEAR_STATE => crate::si::clear_state(&mut self.processor.registers)?,
            SET_CONFIG_REG | SET_CONTEXT_REG | SET_SH_REG | SET_UCONFIG_REG => {
                self.set_registers(packet)?
            }
            SET_BOOL_CONST | SET_LOOP_CONST | SET_RESOURCE | SET_SAMPLER | SET_CTL_CONST => {
                self.set_registers(packet)?
            }
            SET_APPEND_CNT => self.move_gds(packet)?,
            CP_DMA | EVENT_WRITE_EOS if self.reaches_gds(packet) => self.move_gds(packet)?,
            MEM_WRITE => self.write_memory(packet)?,
            COPY_DW => self.copy_dword(packet)?,
            DRAW_INDEX_IMMD => self.draw_immediate(packet)?,
            SET_BASE => {
                let [_, low, high] = packet.fields()?;
                self.processor.indirect_base = address(low, high);
            }
            SET_PREDICATION => self.set_predication(packet)?,
            INDEX_BASE | INDEX_BUFFER_SIZE | INDEX_TYPE => self.processor.indices.set(packet)?,
            NUM_INSTANCES => [self.processor.instances] = packet.fields()?,
            DISPATCH_DIRECT | DISPATCH_INDIRECT => self.dispatch(packet)?,
            DRAW_INDEX | DRAW_INDEX_AUTO | DRAW_INDEX_2 | DRAW_INDEX_OFFSET_2 => {
                self.draw_direct(packet)?
            }
            DRAW_INDIRECT
            | DRAW_INDEX_INDIRECT
            | DRAW_INDIRECT_MULTI
            | DRAW_INDEX_INDIRECT_MULTI => {
                self.draw_indirect(packet)?;
            }
            STRMOUT_BUFFER_UPDATE => self.update_streamout(packet)?,
            WRITE_DATA => self.write_data(packet)?,
            COPY_DATA => self.copy_data(packet)?,
            CP_DMA | DMA_DATA => self.dma(packet)?,
            WAIT_REG_MEM => self.wait(packet)?,
            EVENT_WRITE => self.event(packet)?,
            EVENT_WRITE_EOP | EVENT_WRITE_EOS | RELEASE_MEM => self.fence(packet)?,
        }
        Ok(Next::Following)
    }

    fn set_registers(&mut self, packet: Packet<'_>) -> Done {
        let addresses = packet
            .opcode
            .registers(self.processor.chip.generation())
            .unwrap_or_default();
        let [offset] = packet.fields()?;
        let (first, values) = (addresses.start / 4 + bits(offset, 0, 16), &packet.body[1..]);
        let first = first + context_offset(&self.processor.registers, packet);
        if first + values.len() as u32 > addresses.end / 4 {
            return invalid(format!("it cannot reach the register at {:#x}", 4 * first));
        }
        self.processor
            .registers
            .run(first, values.len())?
            .copy_from_slice(values);
        self.processor.borders.note(
            &self.processor.registers,
            first..first + values.len() as u32,
        );
        Ok(())
    }
}

impl Stop {
    /// Says which packet is wrong, unless it calls the one that is.
    fn within(self, opcode: Opcode) -> Self {
        match self {
            Self::Invalid(why) if !why.starts_with("in ") => {
                Self::Invalid(format!("in {opcode:?}, {why}"))
            }
            other => other,
        }
    }
}
