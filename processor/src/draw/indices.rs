//! The packets that draw, and the indices that they name.

use crate::host::{Done, invalid, unsupported};
use crate::memory::{address, halves};
use crate::packet::{Opcode, Packet, bits};
use crate::processor::Run;
use crate::r600;
use crate::registers::*;

/// The most vertices in all the instances of a draw.
const MAX_VERTICES: u64 = 1 << 26;

/// Where `SET_SH_REG` counts from, in dwords.
const SH_REGISTERS: u32 = 0xb000 / 4;

#[derive(Clone, Copy, Default)]
pub(crate) struct IndexBuffer {
    address: u64,
    /// Any later index is zero.
    count: u32,
    /// `VGT_DMA_INDEX_TYPE`.
    kind: u32,
}

impl IndexBuffer {
    pub fn set(&mut self, packet: Packet<'_>) -> Done {
        match packet.opcode {
            Opcode::INDEX_BASE => {
                self.address = packet.fields().map(|[low, high]| address(low, high))?
            }
            Opcode::INDEX_BUFFER_SIZE => [self.count] = packet.fields()?,
            _ => [self.kind] = packet.fields()?,
        }
        Ok(())
    }

    fn index_bytes(self) -> u32 {
        2 << (self.kind & 1)
    }

    /// What is left after so many.
    fn after(self, first: u32) -> Self {
        let address = self.address + u64::from(first) * u64::from(self.index_bytes());
        Self {
            address,
            count: self.count.saturating_sub(first),
            ..self
        }
    }
}

fn check_size(count: u32, instances: u32) -> Done {
    if u64::from(count) * u64::from(instances) > MAX_VERTICES {
        return unsupported(format!("a draw of more than {MAX_VERTICES} vertices"));
    }
    Ok(())
}

impl Run<'_> {
    pub fn draw_direct(&mut self, packet: Packet<'_>) -> Done {
        const USE_OPAQUE: u32 = 1 << 6;
        let indices = self.processor.indices;
        match packet.opcode {
            Opcode::DRAW_INDEX_2 => {
                let [most, low, high, count] = packet.fields()?;
                self.draw_counted(
                    Some(IndexBuffer {
                        address: address(low, high),
                        count: most,
                        ..indices
                    }),
                    count,
                )
            }
            Opcode::DRAW_INDEX => {
                let [low, high, count] = packet.fields()?;
                self.draw_counted(
                    Some(IndexBuffer {
                        address: address(low, high),
                        count,
                        ..indices
                    }),
                    count,
                )
            }
            Opcode::DRAW_INDEX_OFFSET_2 => {
                let [most, first, count] = packet.fields()?;
                self.draw_counted(
                    Some(
                        IndexBuffer {
                            count: most,
                            ..indices
                        }
                        .after(first),
                    ),
                    count,
                )
            }
            _ => {
                let [count, initiator] = packet.fields()?;
                let count = if initiator & USE_OPAQUE == 0 {
                    count
                } else {
                    self.streamed_vertices()
                };
                self.draw_counted(None, count)
            }
        }
    }

    /// The indices are in the packet.
    pub fn draw_immediate(&mut self, packet: Packet<'_>) -> Done {
        let [count, _] = packet.fields()?;
        let (buffer, instances) = (self.processor.indices, self.processor.instances.max(1));
        let bytes = Vec::from_iter(packet.body[2..].iter().flat_map(|it| it.to_le_bytes()));
        let Some(bytes) = bytes.get(..count as usize * buffer.index_bytes() as usize) else {
            return invalid(format!("it has fewer than {count} indices"));
        };
        let mut packets = Vec::from_iter(Opcode::NUM_INSTANCES.with(&[instances]));
        packets.extend(Opcode::INDEX_TYPE.with(&[buffer.kind]));
        packets.extend(packet.opcode.with(packet.body));
        self.work(true, &packets, |run| {
            check_size(count, instances)?;
            run.draw(run.decode_indices(buffer, bytes)?, instances)
        })
    }

    /// How many an earlier draw has streamed out.
    fn streamed_vertices(&self) -> u32 {
        let get = |register| self.registers().get(register);
        let bytes = get(VGT_STRMOUT_DRAW_OPAQUE_BUFFER_FILLED_SIZE)
            .saturating_sub(get(VGT_STRMOUT_DRAW_OPAQUE_OFFSET));
        (bytes / 4)
            .checked_div(get(VGT_STRMOUT_DRAW_OPAQUE_VERTEX_STRIDE))
            .unwrap_or(0)
    }

    /// Each draw's base vertex, first instance and number go to the user SGPRs that the packet names.
    /// The R600 family has registers for the first two.
    pub fn draw_indirect(&mut self, packet: Packet<'_>) -> Done {
        use Opcode::*;
        let is_r600 = self.processor.chip.is_r600_family();
        let [offset, vertex_at, instance_at] = if is_r600 {
            [packet.body[0], 0, 0]
        } else {
            packet.fields()?
        };
        let [mut control, mut draws, mut stride] = [0, 1, 0];
        if matches!(
            packet.opcode,
            DRAW_INDIRECT_MULTI | DRAW_INDEX_INDIRECT_MULTI
        ) {
            let [low, high];
            [_, _, _, control, draws, low, high, stride] = packet.fields()?;
            if bits(control, 30, 1) != 0 {
                draws = draws.min(self.memory.read::<1>(address(low, high))?[0]);
            }
        }
        for number in 0..draws {
            let arguments = self.processor.indirect_base
                + u64::from(offset)
                + u64::from(number) * u64::from(stride);
            let [count, instances, first, fourth] = self.memory.read(arguments)?;
            let is_indexed = matches!(
                packet.opcode,
                DRAW_INDEX_INDIRECT | DRAW_INDEX_INDIRECT_MULTI
            );
            let [base_vertex, first_instance] = if is_indexed {
                self.memory.read(arguments + 12)?
            } else {
                [first, fourth]
            };
            let numbered = (bits(control, 31, 1) != 0).then_some((control, number));
            if is_r600 {
                self.processor
                    .registers
                    .set(r600::SQ_VTX_BASE_VTX_LOC, base_vertex);
                self.processor
                    .registers
                    .set(r600::SQ_VTX_START_INST_LOC, first_instance);
            } else {
                for (at, value) in [(vertex_at, base_vertex), (instance_at, first_instance)]
                    .into_iter()
                    .chain(numbered)
                {
                    self.processor
                        .registers
                        .run(SH_REGISTERS + bits(at, 0, 16), 1)?[0] = value;
                }
            }
            self.processor.instances = instances;
            if instances > 0 {
                self.draw_counted(
                    is_indexed.then(|| self.processor.indices.after(first)),
                    count,
                )?;
            }
        }
        Ok(())
    }

    /// With no buffer, the indices count from zero.
    fn draw_counted(&mut self, buffer: Option<IndexBuffer>, count: u32) -> Done {
        let instances = self.processor.instances.max(1);
        let mut packets = Vec::from_iter(Opcode::NUM_INSTANCES.with(&[instances]));
        if let Some(buffer) = buffer {
            let [low, high] = halves(buffer.address);
            packets.extend(Opcode::INDEX_TYPE.with(&[buffer.kind]));
            packets.extend(Opcode::DRAW_INDEX_2.with(&[buffer.count, low, high, count, 0]));
        } else {
            packets.extend(Opcode::DRAW_INDEX_AUTO.with(&[count, 2]));
        }
        self.work(true, &packets, |run| {
            check_size(count, instances)?;
            let indices =
                buffer.map_or_else(|| Ok((0..count).collect()), |it| run.indices(it, count))?;
            run.draw(indices, instances)
        })
    }

    fn indices(&self, buffer: IndexBuffer, count: u32) -> Done<Vec<u32>> {
        let size = buffer.index_bytes() as usize;
        let mut bytes = vec![0; count.min(buffer.count) as usize * size];
        if !bytes.is_empty() {
            self.memory
                .bytes(buffer.address, bytes.len() as u64, false)?
                .load(0, &mut bytes);
        }
        bytes.resize(count as usize * size, 0);
        self.decode_indices(buffer, &bytes)
    }

    fn decode_indices(&self, buffer: IndexBuffer, bytes: &[u8]) -> Done<Vec<u32>> {
        use wavestep_graphics::RESTART;
        if buffer.kind > 1 {
            return unsupported(format!("indices of type {:#x}", buffer.kind));
        }
        let size = buffer.index_bytes() as usize;
        let registers = self.registers();
        let restart = registers
            .is_set(RESET_EN)
            .then(|| registers.get(VGT_MULTI_PRIM_IB_RESET_INDX));
        let all = bytes
            .chunks(size)
            .map(|it| it.iter().rfold(0, |high, &low| high << 8 | u32::from(low)));
        Ok(all
            .map(|it| {
                if Some(it) == restart {
                    RESTART
                } else {
                    it.min(RESTART - 1)
                }
            })
            .collect())
    }
}
