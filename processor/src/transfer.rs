//! The packets that move data between memory and registers, and that wait for it.

use std::time::{Duration, Instant};

use crate::events::timestamp;
use crate::host::{Done, invalid, unsupported};
use crate::memory::{address, halves};
use crate::packet::{Opcode, Packet, bits};
use crate::processor::Run;

/// How long the program has to write a value that a packet waits for.
const PATIENCE: Duration = Duration::from_secs(5);

impl Run<'_> {
    /// Stores to where a packet's `DST_SEL` says.
    fn store(&mut self, select: u32, [low, high]: [u32; 2], values: &[u32]) -> Done {
        match select {
            0 => self
                .processor
                .registers
                .run(low, values.len())?
                .copy_from_slice(values),
            1 | 2 | 5 => self.memory.write(address(low, high), values)?,
            _ => return unsupported(format!("a packet's destination {select}")),
        }
        Ok(())
    }

    pub fn write_data(&mut self, packet: Packet<'_>) -> Done {
        let [control, low, high] = packet.fields()?;
        let values = &packet.body[3..];
        let stays = bits(control, 16, 1) != 0;
        let values = if stays {
            &values[values.len().saturating_sub(1)..]
        } else {
            values
        };
        self.store(bits(control, 8, 4), [low, high], values)
    }

    pub fn copy_data(&mut self, packet: Packet<'_>) -> Done {
        let [control, low, high, to_low, to_high] = packet.fields()?;
        let count = 1 + bits(control, 16, 1);
        let values = match bits(control, 0, 4) {
            0 => self.processor.registers.run(low, count as usize)?.to_vec(),
            1 | 2 => self.memory.dwords(address(low, high), count)?,
            5 => vec![low, high],
            9 => halves(timestamp()).into(),
            select => return unsupported(format!("COPY_DATA from source {select}")),
        };
        self.store(
            bits(control, 8, 4),
            [to_low, to_high],
            &values[..count as usize],
        )
    }

    /// Copies, or fills with a dword.
    pub fn dma(&mut self, packet: Packet<'_>) -> Done {
        const GDS: u32 = 1;
        const DATA: u32 = 2;
        let [control, low, high, to_low, to_high, command] = if packet.opcode == Opcode::CP_DMA {
            let [low, high, to_low, to_high, command] = packet.fields()?;
            [high, low, high, to_low, to_high, command]
        } else {
            packet.fields()?
        };
        let source = bits(control, 29, 2);
        let count = bits(command, 0, 21);
        let [from, to] = [address(low, high), address(to_low, to_high)];
        if source == GDS || bits(control, 20, 2) == GDS || bits(command, 22, 8) != 0 {
            return unsupported(
                "DMA with the global data share, registers, swapped bytes or a fixed address",
            );
        } else if count == 0 || source != DATA && from == to {
            // That only brings it into a cache.
            return Ok(());
        }
        let mut bytes = low.to_le_bytes().repeat(count.div_ceil(4) as usize);
        bytes.truncate(count as usize);
        if source != DATA {
            self.memory
                .bytes(from, count.into(), false)?
                .load(0, &mut bytes);
        }
        self.memory.bytes(to, count.into(), true)?.store(0, &bytes);
        Ok(())
    }

    /// Only another thread of the program can still change the value.
    pub fn wait(&mut self, packet: Packet<'_>) -> Done {
        let [control, low, high, reference, mask] = packet.fields()?;
        let is_memory = bits(control, 4, 1) != 0;
        let start = Instant::now();
        loop {
            let [value] = if is_memory {
                self.memory.read(address(low & !3, high))?
            } else {
                [self.processor.registers.run(low, 1)?[0]]
            };
            let order = (value & mask).cmp(&reference);
            let holds = [
                true,
                order.is_lt(),
                order.is_le(),
                order.is_eq(),
                order.is_ne(),
                order.is_ge(),
                order.is_gt(),
                false,
            ];
            if holds[bits(control, 0, 3) as usize] {
                return Ok(());
            } else if !is_memory {
                return unsupported(format!("a wait for the register at {:#x}", 4 * low));
            } else if start.elapsed() > PATIENCE {
                return invalid(format!(
                    "{:#x} never gets the value that it waits for",
                    address(low, high)
                ));
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}
