//! The block-compressed formats, BC1 to BC7.

use wavestep_isa::texture::Number;

use crate::texel::LINEAR;

const TEXELS: usize = 16;

/// It keeps the last block, which neighbouring lanes mostly share.
pub(super) struct Decoder {
    kind: u8,
    number: Number,
    block: Option<[u32; 4]>,
    /// The block's texels, in the one of these that suits its kind.
    bytes: [u8; 4 * TEXELS],
    floats: [f32; 3 * TEXELS],
}

impl Decoder {
    pub fn new(kind: u8, number: Number) -> Self {
        Self {
            kind,
            number,
            block: None,
            bytes: [0; _],
            floats: [0.0; _],
        }
    }

    /// The texel of `block` with this number, counted row by row.
    pub fn texel(&mut self, block: [u32; 4], number: u8) -> [f32; 4] {
        if self.block.replace(block) != Some(block) {
            self.decode(block.map(u32::to_le_bytes).as_flattened());
        }
        let number = usize::from(number);
        if let 4..=6 = self.kind {
            let channels = usize::from(self.kind - 3);
            let mut color = [0.0, 0.0, 0.0, 1.0];
            color[..channels].copy_from_slice(&self.floats[channels * number..][..channels]);
            return color;
        }
        std::array::from_fn(|channel| match self.bytes[4 * number + channel] {
            byte if self.number == Number::Srgb && channel < 3 => LINEAR[usize::from(byte)],
            byte => f32::from(byte) / 255.0,
        })
    }

    fn decode(&mut self, block: &[u8]) {
        let is_signed = self.number == Number::Snorm;
        match self.kind {
            1 => bcdec_rs::bc1(block, &mut self.bytes, 16),
            2 => bcdec_rs::bc2(block, &mut self.bytes, 16),
            3 => bcdec_rs::bc3(block, &mut self.bytes, 16),
            4 => bcdec_rs::bc4_float(block, &mut self.floats, 4, is_signed),
            5 => bcdec_rs::bc5_float(block, &mut self.floats, 8, is_signed),
            6 => bcdec_rs::bc6h_float(block, &mut self.floats, 12, is_signed),
            _ => bcdec_rs::bc7(block, &mut self.bytes, 16),
        }
    }
}
