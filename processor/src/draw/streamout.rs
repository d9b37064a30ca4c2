//! How much of each buffer the vertex shader has filled. The shader itself does the stores.

use crate::host::Done;
use crate::memory::address;
use crate::packet::{Opcode, Packet, bits};
use crate::processor::Run;
use crate::registers::*;

/// The dwords in each of the four buffers.
#[derive(Clone, Copy, Default)]
pub(crate) struct Streamout(pub [u32; 4]);

impl Streamout {
    /// Those that set it again.
    pub fn packets(self) -> Vec<u32> {
        let buffers = (0..).zip(self.0).filter(|it| it.1 != 0);
        let bodies = Vec::from_iter(buffers.map(|(number, dwords)| [number << 8, 0, 0, dwords, 0]));
        bodies
            .iter()
            .flat_map(|it| Opcode::STRMOUT_BUFFER_UPDATE.with(it))
            .collect()
    }

    /// The dwords of a vertex in each buffer, which are none where it is off.
    fn strides(registers: &Registers) -> [u32; 4] {
        [0, 1, 2, 3]
            .map(|it| registers.get(BUFFER_EN.nth(it)) * registers.get(VTX_STRIDE.at(4 * it)))
    }

    /// How many more primitives of so many `corners` all the buffers can take.
    pub fn room(self, registers: &Registers, corners: u32) -> u32 {
        let free = |number: u32| {
            registers
                .get(VGT_STRMOUT_BUFFER_SIZE_0.at(4 * number))
                .saturating_sub(self.0[number as usize])
        };
        let rooms = (0..)
            .zip(Self::strides(registers))
            .filter_map(|(number, stride)| free(number).checked_div(stride * corners));
        rooms.min().unwrap_or(0)
    }

    pub fn advance(&mut self, registers: &Registers, vertices: u32) {
        for (dwords, stride) in self.0.iter_mut().zip(Self::strides(registers)) {
            *dwords += stride * vertices;
        }
    }
}

impl Run<'_> {
    pub fn update_streamout(&mut self, packet: Packet<'_>) -> Done {
        let [control, to_low, to_high, low, high] = packet.fields()?;
        let dwords = &mut self.processor.streamout.0[bits(control, 8, 2) as usize];
        if control & 1 != 0 {
            self.memory
                .write(address(to_low, to_high), &[dwords.wrapping_mul(4)])?;
        }
        match bits(control, 1, 2) {
            0 => *dwords = low,
            2 => *dwords = self.memory.read::<1>(address(low, high))?[0] / 4,
            _ => {}
        }
        Ok(())
    }
}
