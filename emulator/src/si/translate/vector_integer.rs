//! Vector instructions on integers and bits.

use wavestep_isa::si::Opcode::*;

use super::{Translation, Translator};
use crate::math::integer::*;

impl Translator<'_> {
    pub(super) fn vector_alu(&mut self) -> Translation {
        match self.site.opcode() {
            // Exceptions are not recorded, so there are none to clear.
            VNop | VClrexcp => {}
            VMovB32 => self.unary(|a: u32| a),
            VCndmaskB32 => self.ternary(|a: u32, b: u32, second: bool| if second { b } else { a }),

            VAddI32 if self.flag_is_unused() => self.binary(u32::wrapping_add),
            VSubI32 if self.flag_is_unused() => self.binary(u32::wrapping_sub),
            // The carry is unsigned, despite the `i32` in these mnemonics.
            VAddI32 => self.binary(|a, b| add_with_carry(a, b, false)),
            VSubI32 => self.binary(|a, b| subtract_with_borrow(a, b, false)),
            VSubrevI32 => self.binary(|a, b| subtract_with_borrow(b, a, false)),
            VAddcU32 if self.flag_is_unused() => {
                self.ternary(|a, b, carry| add_with_carry(a, b, carry).0);
            }
            VAddcU32 => self.ternary(add_with_carry),
            VSubbU32 => self.ternary(subtract_with_borrow),
            VSubbrevU32 => self.ternary(|a, b, borrow| subtract_with_borrow(b, a, borrow)),

            VMulLoU32 | VMulLoI32 => self.binary(u32::wrapping_mul),
            VMulHiU32 => self.binary(|a: u32, b: u32| ((u64::from(a) * u64::from(b)) >> 32) as u32),
            VMulHiI32 => self.binary(|a: i32, b: i32| ((i64::from(a) * i64::from(b)) >> 32) as i32),
            VMulU32U24 => self.binary(|a, b| unsigned_24(a).wrapping_mul(unsigned_24(b))),
            VMulI32I24 => self.binary(|a, b| signed_24(a).wrapping_mul(signed_24(b))),
            VMulHiU32U24 => self.binary(|a, b| {
                ((u64::from(unsigned_24(a)) * u64::from(unsigned_24(b))) >> 32) as u32
            }),
            VMulHiI32I24 => self
                .binary(|a, b| ((i64::from(signed_24(a)) * i64::from(signed_24(b))) >> 32) as i32),
            VMadU32U24 => self.ternary(|a, b, c: u32| {
                c.wrapping_add(unsigned_24(a).wrapping_mul(unsigned_24(b)))
            }),
            VMadI32I24 => {
                self.ternary(|a, b, c: i32| {
                    c.wrapping_add(signed_24(a).wrapping_mul(signed_24(b)))
                });
            }
            VMadU64U32 => self.ternary(|a: u32, b: u32, c: u64| {
                let sum = c.wrapping_add(u64::from(a) * u64::from(b));
                (sum, sum < c)
            }),
            // The flag is bit 64 of the exact sum.
            VMadI64I32 => self.ternary(|a: i32, b: i32, c: i64| {
                let sum = i128::from(i64::from(a) * i64::from(b)) + i128::from(c);
                (sum as i64, sum < 0)
            }),

            VMinI32 => self.binary(i32::min),
            VMaxI32 => self.binary(i32::max),
            VMinU32 => self.binary(u32::min),
            VMaxU32 => self.binary(u32::max),
            VMin3I32 => self.ternary(|a: i32, b, c| a.min(b).min(c)),
            VMax3I32 => self.ternary(|a: i32, b, c| a.max(b).max(c)),
            VMin3U32 => self.ternary(|a: u32, b, c| a.min(b).min(c)),
            VMax3U32 => self.ternary(|a: u32, b, c| a.max(b).max(c)),
            VMed3I32 => self.ternary(median::<i32>),
            VMed3U32 => self.ternary(median::<u32>),

            VLshlB32 => self.binary(u32::wrapping_shl),
            VLshrB32 => self.binary(u32::wrapping_shr),
            VAshrI32 => self.binary(i32::wrapping_shr),
            VLshlrevB32 => self.binary(|count, a: u32| a.wrapping_shl(count)),
            VLshrrevB32 => self.binary(|count, a: u32| a.wrapping_shr(count)),
            VAshrrevI32 => self.binary(|count, a: i32| a.wrapping_shr(count)),
            VLshlB64 => self.binary(u64::wrapping_shl),
            VLshrB64 => self.binary(u64::wrapping_shr),
            VAshrI64 => self.binary(i64::wrapping_shr),
            VAlignbitB32 => self.ternary(|high, low, bits: u32| funnel_right(high, low, bits % 32)),
            VAlignbyteB32 => {
                self.ternary(|high, low, bytes: u32| funnel_right(high, low, bytes % 4 * 8));
            }

            VNotB32 => self.unary(|a: u32| !a),
            VAndB32 => self.binary(|a: u32, b: u32| a & b),
            VOrB32 => self.binary(|a: u32, b: u32| a | b),
            VXorB32 => self.binary(|a: u32, b: u32| a ^ b),
            VBfiB32 => self.ternary(|mask: u32, a: u32, b: u32| mask & a | !mask & b),
            VBfmB32 => self.binary(field_mask::<u32>),
            VBfeU32 => self.ternary(|a: u32, low, width: u32| extract(a, low, width % 32)),
            VBfeI32 => self.ternary(|a: i32, low, width: u32| extract(a, low, width % 32)),
            VBfrevB32 => self.unary(u32::reverse_bits),
            VBcntU32B32 => self.binary(|a: u32, b: u32| b.wrapping_add(a.count_ones())),
            VFfblB32 => self.unary(lowest_one::<u32>),
            VFfbhU32 => self.unary(highest_one::<u32>),
            VFfbhI32 => self.unary(highest_non_sign::<i32>),

            VCvtPkU16U32 => self.binary(|a: u32, b: u32| pack_halves(a.min(0xffff), b.min(0xffff))),
            VCvtPkI16I32 => self.binary(|a: i32, b: i32| {
                pack_halves(
                    a.clamp(-0x8000, 0x7fff) as u32,
                    b.clamp(-0x8000, 0x7fff) as u32,
                )
            }),
            VLerpU8 => self.ternary(average_bytes),
            VSadU32 => self.ternary(|a: u32, b, sum: u32| sum.wrapping_add(a.abs_diff(b))),
            VSadU16 => self.ternary(|a: u32, b: u32, sum: u32| {
                sum.wrapping_add((a & 0xffff).abs_diff(b & 0xffff) + (a >> 16).abs_diff(b >> 16))
            }),
            opcode @ (VSadU8 | VSadHiU8 | VMsadU8) => {
                let (masked, shift) = (opcode == VMsadU8, 16 * u32::from(opcode == VSadHiU8));
                self.ternary(move |a, b, sum: u32| {
                    sum.wrapping_add(byte_differences(a, b, masked) << shift)
                });
            }
            opcode @ (VQsadU8 | VQsadPkU16U8 | VMqsadU8 | VMqsadPkU16U8) => {
                let masked = matches!(opcode, VMqsadU8 | VMqsadPkU16U8);
                self.ternary(move |a, b, sums| quad_differences(a, b, sums, masked));
            }
            VMqsadU32U8 => self.wide_quad_differences(),

            VReadlaneB32 | VReadfirstlaneB32 => self.read_lane(),
            VWritelaneB32 => self.write_lane(),
            VMbcntLoU32B32 => self.count_lower_lanes(0),
            VMbcntHiU32B32 => self.count_lower_lanes(32),
            VMovrelsB32 | VMovreldB32 | VMovrelsdB32 => self.move_indexed_vector(),
            VMovFedB32 => return Err(super::ERROR_INJECTION),
            _ => return self.vector_float(),
        }
        Ok(())
    }

    /// The one ALU instruction with operands of 128 bits.
    fn wide_quad_differences(&mut self) {
        let ([low, high], [reference, _]) = (self.source::<u64>(0), self.source::<u32>(1));
        let (sums, def) = (self.vector_use(2), self.vector_def());
        self.simple(move |wave| {
            let [low, high, reference] = [&low, &high, &reference].map(|x| x.lanes(&wave.rows));
            for (index, result) in wave.results.iter_mut().enumerate() {
                result.set(|lane| {
                    let window = funnel_right(high[lane], low[lane], 8 * index as u32);
                    let sum = wave.rows[sums.plus(index)][lane];
                    sum.saturating_add(byte_differences(window, reference[lane], true))
                });
            }
            wave.commit(def, 4);
        });
    }
}
