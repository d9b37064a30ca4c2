//! Fences, timestamps and the counters that queries read.

use std::sync::LazyLock;
use std::time::Instant;

use wavestep_isa::Generation;

use crate::host::{Done, unsupported};
use crate::memory::{address, halves};
use crate::packet::{Opcode, Packet, bits};
use crate::processor::Run;
use crate::registers::*;

/// The rate of [`timestamp`].
pub const CLOCK_KHZ: u32 = 100_000;

/// Marks a count as written.
const VALID: u64 = 1 << 63;

/// The GPU's clock, which follows the host's.
pub fn timestamp() -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    1 + (START.elapsed().as_nanos() * u128::from(CLOCK_KHZ) / 1_000_000) as u64
}

/// They only ever grow. A query is the difference of two readings.
#[derive(Clone, Copy, Default)]
pub(crate) struct Counters {
    /// Instructions that wavefronts have issued, from which their clock runs on.
    pub instructions: u64,
    pub passed_samples: u64,
    pub statistics: Statistics,
    /// A driver stops those around its own clears and blits.
    pub are_stopped: bool,
}

/// What queries of the pipeline and of streamout read.
#[derive(Clone, Copy, Default)]
pub(crate) struct Statistics {
    pub indices: u64,
    pub primitives: u64,
    /// Invocations of the vertex, pixel and compute shaders.
    pub invocations: [u64; 3],
    /// The primitives that streamout has needed room for, and those that it has written.
    pub streamed: [u64; 2],
}

impl Run<'_> {
    /// A driver turns the count off around its own clears and blits.
    pub fn count_passed_samples(&mut self, passed: u64) {
        let registers = self.registers();
        let counts = match registers.chip().generation() {
            Generation::R600 | Generation::R700 => !registers.is_set(EARLY_ZPASS_INCREMENT_DISABLE),
            Generation::Gfx7 if !registers.is_set(ZPASS_ENABLE) => false,
            _ => !registers.is_set(ZPASS_INCREMENT_DISABLE),
        };
        self.processor.counters.passed_samples += passed * u64::from(counts);
    }

    fn write_longs(&self, address: u64, values: &[u64]) -> Done {
        self.memory.write(
            address,
            &Vec::from_iter(values.iter().flat_map(|&it| halves(it))),
        )
    }

    /// An event with no address only flushes, or starts or stops a counter.
    pub fn event(&mut self, packet: Packet<'_>) -> Done {
        const ZPASS_DONE: u32 = 21;
        const PIPELINESTAT_START: u32 = 25;
        const PIPELINESTAT_STOP: u32 = 26;
        const SAMPLE_PIPELINESTAT: u32 = 30;
        const SO_VGTSTREAMOUT_FLUSH: u32 = 31;
        const SAMPLE_STREAMOUTSTATS: u32 = 32;
        let event = bits(packet.body[0], 0, 6);
        match event {
            SO_VGTSTREAMOUT_FLUSH => self.processor.registers.set(CP_STRMOUT_CNTL, 1),
            PIPELINESTAT_START => self.processor.counters.are_stopped = false,
            PIPELINESTAT_STOP => self.processor.counters.are_stopped = true,
            _ => {}
        }
        let Ok([_, low, high]) = packet.fields() else {
            return Ok(());
        };
        let passed_samples = self.processor.counters.passed_samples;
        let Statistics {
            indices,
            primitives,
            invocations,
            streamed,
        } = self.processor.counters.statistics;
        let [vertices, pixels, items] = invocations;
        let address = address(low, high);
        match event {
            ZPASS_DONE => self.write_longs(address, &[VALID | passed_samples]),
            SAMPLE_STREAMOUTSTATS => self.write_longs(address, &streamed.map(|it| VALID | it)),
            // The other streams are a geometry shader's.
            1..=3 => self.write_longs(address, &[VALID; 2]),
            SAMPLE_PIPELINESTAT => {
                let counts = [
                    pixels, primitives, primitives, vertices, 0, 0, primitives, indices, 0, 0,
                    items,
                ];
                self.write_longs(address, &counts)
            }
            _ => unsupported(format!("EVENT_WRITE of event {event}")),
        }
    }

    /// Writes a value once all earlier work is over, as it already is.
    pub fn fence(&mut self, packet: Packet<'_>) -> Done {
        let [select, low, high, value_low, value_high] = match packet.opcode {
            Opcode::EVENT_WRITE_EOP => {
                let [_, low, high, value_low, value_high] = packet.fields()?;
                [high >> 29, low, high, value_low, value_high]
            }
            Opcode::EVENT_WRITE_EOS => {
                let [_, low, high, value] = packet.fields()?;
                if high >> 29 != 2 {
                    return unsupported("EVENT_WRITE_EOS of anything but a value");
                }
                [1, low, high, value, 0]
            }
            _ => {
                let [_, select, low, high, value_low, value_high] = packet.fields()?;
                [select >> 29, low, high, value_low, value_high]
            }
        };
        let address = address(low, high);
        match select {
            0 => Ok(()),
            1 => self.memory.write(address, &[value_low]),
            2 => self.memory.write(address, &[value_low, value_high]),
            3 | 4 => self.write_longs(address, &[timestamp()]),
            _ => unsupported(format!("a fence with DATA_SEL {select}")),
        }
    }

    pub fn set_predication(&mut self, packet: Packet<'_>) -> Done {
        let [low, control] = packet.fields()?;
        let address = address(low, bits(control, 0, 8));
        let growth = |first: u64, last: u64| -> Done<u64> {
            Ok(self
                .memory
                .read_long(address + last)?
                .wrapping_sub(self.memory.read_long(address + first)?))
        };
        let is_visible = match bits(control, 16, 3) {
            0 => {
                self.processor.predicate = true;
                return Ok(());
            }
            1 => growth(0, 8)? != 0,
            2 => growth(0, 16)? == growth(8, 24)?,
            3 => self.memory.read_long(address)? != 0,
            operation => return unsupported(format!("operation {operation} of SET_PREDICATION")),
        };
        let draws_visible = bits(control, 8, 1) != 0;
        let was_visible = bits(control, 31, 1) != 0 && self.processor.predicate == draws_visible;
        self.processor.predicate = (is_visible || was_visible) == draws_visible;
        Ok(())
    }
}
