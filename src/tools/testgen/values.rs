//! Numbers that find bugs.
//!
//! Inputs get their values a *tuple* at a time. Two tuples in three walk through every pair of 13
//! edge values, for any two inputs, as the columns of an orthogonal array do. The third draws from
//! a wider choice.

use fastrand::Rng;
use wavestep_ir::Scalar;

use super::inputs::{Content, Field, Role};
use crate::ElementType;

/// It is prime, which makes the array orthogonal.
const EDGES: u64 = 13;

/// How many tuples it takes to walk through the edges of one input, and through their pairs.
pub(super) const TUPLES_FOR_EDGES: u64 = EDGES * 3 / 2 + 1;
pub(super) const TUPLES_FOR_PAIRS: u64 = EDGES * EDGES * 3 / 2 + 1;

const FLOAT_LANDMARKS: [f64; 24] = [
    0.5,
    1.0,
    1.5,
    2.0,
    2.5,
    3.5,
    0.1,
    127.0,
    128.0,
    255.0,
    256.0,
    2048.0,
    32768.0,
    65504.0,
    65520.0,
    65536.0,
    8388608.0,
    16777216.0,
    2147483648.0,
    4294967296.0,
    4503599627370496.0,
    9007199254740992.0,
    9223372036854775808.0,
    18446744073709551616.0,
];

/// The least denormal, the least normal and the greatest number of `half` and `float`, which
/// matter to a wider type that is narrowed.
const FLOAT_LIMITS: [f64; 6] = [
    5.960464477539063e-8,
    6.103515625e-5,
    65504.0,
    1.401298464324817e-45,
    f32::MIN_POSITIVE as f64,
    f32::MAX as f64,
];

pub(super) fn ones(bits: u32) -> u128 {
    u128::MAX >> (128 - bits)
}

pub(super) fn float_type(scalar: Scalar) -> Option<ElementType> {
    match scalar {
        Scalar::Half => Some(ElementType::F16),
        Scalar::Float => Some(ElementType::F32),
        Scalar::Double => Some(ElementType::F64),
        _ => None,
    }
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// Where a value goes.
#[derive(Clone, Copy)]
pub(super) struct Cell {
    /// The input's number among all of the entry's.
    pub column: u64,
    pub tuple: u64,
    /// Whether to keep to small, ordinary values, on which most programs are defined.
    pub is_tame: bool,
}

pub(super) struct Values<'a> {
    pub seed: u64,
    pub constants: &'a [(Scalar, u128)],
    pub has_signs: bool,
}

impl Values<'_> {
    /// The bits for a field that holds a number.
    pub fn number(&self, field: &Field, cell: Cell) -> u128 {
        let Content::Number {
            scalar,
            role,
            range,
        } = field.content
        else {
            return 0;
        };
        let words = [self.seed, cell.column, cell.tuple];
        let rng = &mut Rng::with_seed(xxhash_rust::xxh3::xxh3_64(bytemuck::cast_slice(&words)));
        let edge = (cell.tuple % 3 != 2).then(|| {
            let row = cell.tuple - cell.tuple / 3;
            let (a, b) = (row % EDGES, (row / EDGES + row) % EDGES);
            ((a + cell.column % EDGES * b + cell.column / EDGES) % EDGES) as usize
        });
        let bits = field.bits;
        let number = match (float_type(scalar), role) {
            (Some(ty), _) if cell.is_tame || role != Role::Data => {
                let size = f64::from(rng.u32(1..=64)) / 32.0;
                let is_negative = self.has_signs && role == Role::Data && rng.bool();
                ty.encode_float(if is_negative { -size } else { size })
                    .into()
            }
            (Some(ty), _) => edge
                .map_or_else(|| self.any_float(rng, ty), |at| float_edges(ty)[at])
                .into(),
            (None, Role::ByteOffset) => 4 * rng.u128(..16),
            (None, Role::Index) if cell.is_tame => rng.u128(..2),
            (None, _) if cell.is_tame => rng.u128(1..8),
            (None, Role::Index) => match rng.u32(..16) {
                0 => rng.i128(-4..0).cast_unsigned(),
                1..=3 => rng.u128(..64),
                4..=7 => rng.u128(..16),
                _ => rng.u128(..4),
            },
            (None, Role::ShiftCount) => {
                edge.map_or(rng.u128(..128), |at| {
                    [0, 1, 2, 7, 8, 15, 16, 23, 24, 31, 32, 33, 127][at]
                }) % u128::from(bits)
            }
            (None, _) if let Some(key) = self.key(scalar, cell).filter(|_| edge.is_none()) => key,
            (None, _) => {
                edge.map_or_else(|| self.any_integer(rng, bits), |at| integer_edges(bits)[at])
            }
        };
        let all = ones(bits);
        match range.map(|[start, end]| (start, end.wrapping_sub(start) & all)) {
            Some((start, length)) if length > 0 && number.wrapping_sub(start) & all >= length => {
                let step = pick(rng, &[0, length - 1, (number & all) % length]);
                start.wrapping_add(step) & all
            }
            _ => number & all,
        }
    }

    /// Every other draw walks through the constants of the input's type, which a branch may ask for.
    fn key(&self, scalar: Scalar, cell: Cell) -> Option<u128> {
        let draw = cell.tuple / 3 + cell.column;
        let mut keys = self
            .constants
            .iter()
            .filter(|it| it.0 == scalar && it.1 > 3);
        let count = keys.clone().count() as u64;
        let turn = (draw / 2)
            .checked_rem(count)
            .filter(|_| draw.is_multiple_of(2) && cell.tuple < 12 * count)?;
        keys.nth(turn as usize).map(|it| it.1)
    }

    fn any_integer(&self, rng: &mut Rng, bits: u32) -> u128 {
        let own = rng.choice(self.constants).filter(|it| !it.0.is_float());
        let landmark = match (rng.u32(..8), own) {
            (0..=2, Some(&(scalar, constant))) => {
                let spare = 128
                    - if let Scalar::Int(bits) = scalar {
                        bits
                    } else {
                        64
                    };
                ((constant << spare).cast_signed() >> spare).cast_unsigned()
            }
            (0 | 3, _) => 1 << pick(rng, &[7, 8, 15, 16, 23, 24, 31, 32, 63, 64]).min(bits - 1),
            (1 | 4, _) => (rng.u128(..) & ones(bits)) >> rng.u32(..bits),
            (5, _) => 1 << rng.u32(..bits),
            (6, _) => return rng.u128(..),
            _ => rng.u128(..20),
        };
        let near = landmark.wrapping_add_signed(pick(rng, &[-1, 0, 0, 1]));
        if rng.u32(..4) == 0 {
            near.wrapping_neg()
        } else {
            near
        }
    }

    fn any_float(&self, rng: &mut Rng, ty: ElementType) -> u64 {
        let own = rng
            .choice(self.constants)
            .and_then(|&(scalar, bits)| Some(float_type(scalar)?.decode_float(bits as u64)));
        let (sign, infinity) = (ty.mask() / 2 + 1, ty.encode_float(f64::INFINITY));
        let least_normal = 1 << infinity.trailing_zeros();
        let landmark = match (rng.u32(..10), own) {
            (0..=2, Some(constant)) => ty.encode_float(constant),
            (0 | 3 | 4, _) => ty.encode_float(pick(rng, &FLOAT_LANDMARKS)),
            (5, _) => ty.encode_float(pick(rng, &FLOAT_LIMITS)),
            // The step past infinity is a signalling NaN.
            (6, _) => pick(
                rng,
                &[1, least_normal, infinity, infinity + least_normal / 2 + 1],
            ),
            (7, _) => rng.u64(..),
            _ => ty.encode_float(rng.f64() * pick(rng, &[1.0, 8.0, 1000.0])),
        };
        let near = landmark.wrapping_add_signed(pick(rng, &[-1, 0, 0, 1]));
        (if rng.u32(..3) == 0 { near ^ sign } else { near }) & ty.mask()
    }
}

fn integer_edges(bits: u32) -> [u128; EDGES as usize] {
    let (least, half) = (1u128 << (bits - 1), 1u128 << (bits / 2));
    let minus = u128::wrapping_neg;
    [
        3,
        minus(1),
        0,
        1,
        least,
        least - 1,
        2,
        minus(2),
        least + 1,
        half,
        half - 1,
        half / 2,
        minus(half / 2),
    ]
}

fn float_edges(ty: ElementType) -> [u64; EDGES as usize] {
    let (of, infinity) = (|it| ty.encode_float(it), f64::INFINITY);
    let (greatest, denormal) = (of(infinity) - 1, of(-0.0) | 1);
    [
        of(2.5),
        of(-1.0),
        of(0.0),
        of(-0.0),
        of(1.0),
        of(0.5),
        of(-0.3),
        of(-3.5),
        of(infinity),
        of(-infinity),
        of(f64::NAN),
        greatest,
        denormal,
    ]
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn any_two_inputs_meet_in_every_pair_of_edges() {
        let values = Values {
            seed: 0,
            constants: &[],
            has_signs: false,
        };
        let field = Field::number(0, 0, Scalar::Int(32), 32, Role::Data);
        for columns in [[0, 1], [2, 7], [3, 12]] {
            let pair = |tuple| {
                columns.map(|column| {
                    values.number(
                        &field,
                        Cell {
                            column,
                            tuple,
                            is_tame: false,
                        },
                    )
                })
            };
            let pairs: HashSet<_> = (0..TUPLES_FOR_PAIRS).map(pair).collect();
            let edges = integer_edges(32).map(|it| it & ones(32));
            assert!(
                edges
                    .iter()
                    .all(|&a| edges.iter().all(|&b| pairs.contains(&[a, b])))
            );
        }
    }
}
