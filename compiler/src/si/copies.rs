//! The instructions for moves that are meant to happen at once.
//!
//! Method: moves that convert between files or widths go first, each once nothing else reads its
//! destination. The rest are ordered by [`sequence`], with SGPR pairs as units. Constants go last.

use std::collections::BTreeSet;

use wavestep_isa::si::{File, Inline, Instruction, Opcode, Operand, Register};

use super::code::instruction;
use crate::parallel_copy::{Step, sequence};

/// Moves that each read their source before any destination is written.
///
/// A tuple takes a tuple of its length, and one register a 32-bit constant. An SGPR takes the first
/// active lane of a VGPR. A boolean moves between SCC, a lane mask in an SGPR pair such as VCC, and
/// one register; in a register it is 0 or 1 when written, and true unless 0 when read.
///
/// ```
/// use wavestep_compiler::ParallelCopy;
/// use wavestep_isa::si::Register;
///
/// let copy = ParallelCopy::new(vec![(Register::vgprs(1, 2), Register::vgprs(0, 2).into())]);
/// let text: Vec<_> = copy.instructions()?.iter().map(ToString::to_string).collect();
/// assert_eq!(text, ["v_mov_b32_e32 v2, v1", "v_mov_b32_e32 v1, v0"]);
/// # Ok::<(), wavestep_compiler::CopyError>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ParallelCopy {
    /// Each destination with its source. [`Register::SCC`] may be either.
    pub moves: Vec<(Register, Operand)>,
    /// Registers that may be overwritten. No others change but the destinations, and perhaps SCC.
    pub free: Vec<Register>,
    /// Whether SCC must keep its value where it is no destination.
    pub keeps_scc: bool,
}

/// Why moves cannot be performed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CopyError {
    /// Two moves write this register.
    #[error("{0} is written twice")]
    WrittenTwice(Register),
    /// No instruction gives this destination its source.
    #[error("{0} cannot take its source")]
    Mismatch(Register),
    /// A cycle leads from this source through another register file, which no swap can do.
    #[error("the cycle through {0} needs a free register to hold it")]
    NeedsFreeRegister(Register),
}

/// A destination and its source.
type Move = (Register, Register);

fn is_pair(register: Register) -> bool {
    register.file == File::Scalar && register.count == 2 && register.index.is_multiple_of(2)
}

/// The aligned SGPR pair that holds `register`.
fn pair_of(register: Register) -> Register {
    Register {
        index: register.index & !1,
        count: 2,
        ..register
    }
}

fn converts(&(to, from): &Move) -> bool {
    (to.file, to.count) != (from.file, from.count)
}

impl ParallelCopy {
    /// These moves, with no free register and SCC not kept.
    pub fn new(moves: Vec<(Register, Operand)>) -> Self {
        Self {
            moves,
            free: Vec::new(),
            keeps_scc: false,
        }
    }

    /// The instructions that perform the moves.
    pub fn instructions(&self) -> Result<Vec<Instruction>, CopyError> {
        let (mut moves, mut constants, mut written) = (Vec::new(), Vec::new(), BTreeSet::new());
        for &(to, from) in &self.moves {
            if let Some(twice) = to.dwords().find(|&dword| !written.insert(dword)) {
                return Err(CopyError::WrittenTwice(twice));
            }
            match if from == Operand::Scc {
                Register::SCC.into()
            } else {
                from
            } {
                Operand::Register(from) if from.count == to.count => moves.extend(
                    to.dwords()
                        .zip(from.dwords())
                        .filter(|(to, from)| to != from),
                ),
                Operand::Register(from) => moves.push((to, from)),
                Operand::Inline(inline) if to.count == 1 => constants.push((to, inline.bits32())),
                Operand::Literal(bits) if to.count == 1 => constants.push((to, bits)),
                _ => return Err(CopyError::Mismatch(to)),
            }
        }
        let is_involved = |dword: Register| {
            written.contains(&dword)
                || self
                    .moves
                    .iter()
                    .any(|(_, from)| from.register().is_some_and(|from| from.overlaps(dword)))
        };
        let mut free: Vec<_> = self
            .free
            .iter()
            .flat_map(|&free| free.dwords())
            .filter(|&dword| !is_involved(dword))
            .collect();
        let mut code = Vec::new();
        convert(&mut moves, &mut free.clone(), &mut code)?;
        free.retain(|dword| !moves.iter().any(|(_, from)| from.overlaps(*dword)));
        self.permute(
            &moves,
            &free,
            self.keeps_scc || written.contains(&Register::SCC),
            &mut code,
        )?;
        set_constants(&mut constants, &mut code);
        Ok(code)
    }

    /// Performs moves that stay within a file.
    fn permute(
        &self,
        moves: &[Move],
        free: &[Register],
        keeps_scc: bool,
        code: &mut Vec<Instruction>,
    ) -> Result<(), CopyError> {
        let mut steps = sequence(paired(moves), |held| spare_for(held, free))
            .into_iter()
            .peekable();
        while let Some(step) = steps.next() {
            match step {
                Step::Move { to, from } => {
                    // The halves of a pair that other moves split may still be next to each other.
                    let whole = steps.next_if(|&next| {
                        other_half((to, from))
                            .is_some_and(|(to, from)| next == Step::Move { to, from })
                    });
                    code.push(
                        whole
                            .map_or(transfer(to, from), |_| transfer(pair_of(to), pair_of(from)))?,
                    );
                }
                Step::Swap(a, b) => swap(a, b, keeps_scc, code),
            }
        }
        Ok(())
    }
}

/// A free register that can hold `held`.
fn spare_for(held: Register, free: &[Register]) -> Option<Register> {
    let file = if held.file == File::Scc {
        File::Scalar
    } else {
        held.file
    };
    let mut candidates = free
        .iter()
        .filter(|dword| dword.file == file)
        .map(|&first| Register {
            count: held.count,
            ..first
        });
    candidates.find(|&spare| {
        (held.count == 1 || is_pair(spare)) && spare.dwords().all(|dword| free.contains(&dword))
    })
}

/// Performs moves until none that converts is left.
fn convert(
    moves: &mut Vec<Move>,
    free: &mut Vec<Register>,
    code: &mut Vec<Instruction>,
) -> Result<(), CopyError> {
    while moves.iter().any(converts) {
        let is_read = |index: usize| {
            moves
                .iter()
                .enumerate()
                .any(|(other, (_, from))| other != index && from.overlaps(moves[index].0))
        };
        if let Some(index) = (0..moves.len()).find(|&index| !is_read(index)) {
            let (to, from) = moves.remove(index);
            code.push(transfer(to, from)?);
            continue;
        }
        let is_stuck =
            |entry: &Move| converts(entry) && moves.iter().any(|(to, _)| to.overlaps(entry.1));
        let stuck: Vec<_> = (0..moves.len())
            .filter(|&index| is_stuck(&moves[index]))
            .collect();
        let saved = stuck
            .iter()
            .find_map(|&index| Some((index, spare_for(moves[index].1, free)?)));
        let (index, spare) =
            saved.ok_or_else(|| CopyError::NeedsFreeRegister(moves[stuck[0]].1))?;
        let (to, from) = moves[index];
        free.retain(|dword| !dword.overlaps(spare));
        code.push(transfer(spare, from)?);
        moves[index] = (to, spare);
    }
    Ok(())
}

/// The move that makes this one half of a move of aligned SGPR pairs.
fn other_half((to, from): Move) -> Option<Move> {
    let flip = |half: Register| Register::sgpr(half.index ^ 1);
    (to.file == File::Scalar && to.count == 1 && to.index % 2 == from.index % 2)
        .then(|| (flip(to), flip(from)))
}

/// Joins the halves of each pair that no move splits.
fn paired(moves: &[Move]) -> Vec<Move> {
    let (mut halves, mut singles): (Vec<Move>, Vec<Move>) = moves
        .iter()
        .partition(|&&half| other_half(half).is_some_and(|other| moves.contains(&other)));
    let mut checked = 0;
    while let Some(&(to, from)) = singles.get(checked) {
        let split = [pair_of(to), pair_of(from)];
        singles.extend(halves.extract_if(.., |&mut (to, from)| {
            split.contains(&pair_of(to)) || split.contains(&pair_of(from))
        }));
        checked += 1;
    }
    singles.extend(
        halves
            .into_iter()
            .filter(|(to, _)| to.index % 2 == 0)
            .map(|(to, from)| (pair_of(to), pair_of(from))),
    );
    singles
}

/// The one instruction that gives `to` what `from` holds.
fn transfer(to: Register, from: Register) -> Result<Instruction, CopyError> {
    use {
        File::{Scalar, Scc, Vector},
        Opcode as O,
    };
    let (zero, one, source) = (Operand::constant32(0), Operand::constant32(1), from.into());
    let mut result = match ((to.file, to.count), (from.file, from.count)) {
        _ if [to, from]
            .iter()
            .any(|&register| register.count != 1 && !is_pair(register)) =>
        {
            return Err(CopyError::Mismatch(to));
        }
        ((Scalar, 1), (Scalar, 1)) => instruction(O::SMovB32, [to], [source]),
        ((Scalar, 2), (Scalar, 2)) => instruction(O::SMovB64, [to], [source]),
        ((Scalar, 1), (Vector, _)) => instruction(O::VReadfirstlaneB32, [to], [source]),
        ((Scalar, 2), (Vector, _) | (Scalar, 1)) => instruction(O::VCmpNeU32, [to], [zero, source]),
        ((Scalar, 1), (Scc, _)) => instruction(O::SCselectB32, [to], [one, zero]),
        ((Scalar, 2), (Scc, _)) => {
            instruction(O::SCselectB64, [to], [Operand::constant32(u32::MAX), zero])
        }
        ((Vector, _), (Scalar, 2)) => instruction(O::VCndmaskB32, [to], [zero, one, source]),
        ((Vector, _), (Scc, _)) => instruction(O::VMovB32, [to], [Operand::Scc]),
        ((Vector, _), _) => instruction(O::VMovB32, [to], [source]),
        ((Scc, _), (Scalar, 1)) => instruction(O::SCmpLgU32, [], [source, zero]),
        // There is no comparison of pairs, but a move that changes nothing sets SCC.
        ((Scc, _), (Scalar, 2)) => instruction(O::SOrB64, [from], [source, zero]),
        _ => return Err(CopyError::Mismatch(to)),
    };
    let is_short_compare = to == Register::VCC && from.file == Vector;
    result.modifiers.e64 =
        result.opcode == O::VCndmaskB32 || result.opcode == O::VCmpNeU32 && !is_short_compare;
    Ok(result)
}

fn set_scc(value: bool) -> Instruction {
    instruction(
        Opcode::SCmpLgU32,
        [],
        [Operand::constant32(value.into()), Operand::constant32(0)],
    )
}

fn swap(a: Register, b: Register, keeps_scc: bool, code: &mut Vec<Instruction>) {
    let opcode = match (a.file, a.count) {
        (File::Vector, _) => Opcode::VXorB32,
        (_, 1) => Opcode::SXorB32,
        _ => Opcode::SXorB64,
    };
    let xors = || [a, b, a].map(|to| instruction(opcode, [to], [a.into(), b.into()]));
    if a.file == File::Vector || !keeps_scc {
        return code.extend(xors());
    }
    // With no register to keep SCC in, the program counter remembers it.
    code.push(instruction(
        Opcode::SCbranchScc1,
        [],
        [Operand::Immediate(5)],
    ));
    code.extend(xors().into_iter().chain([
        set_scc(false),
        instruction(Opcode::SBranch, [], [Operand::Immediate(4)]),
    ]));
    code.extend(xors().into_iter().chain([set_scc(true)]));
}

fn set_constants(constants: &mut [(Register, u32)], code: &mut Vec<Instruction>) {
    constants.sort_unstable();
    let mut rest = &constants[..];
    while let [(to, bits), later @ ..] = rest {
        let high = later
            .first()
            .filter(|next| is_pair(Register { count: 2, ..*to }) && next.0 == to.dword(1));
        let pair =
            high.and_then(|high| Inline::from_bits64(u64::from(high.1) << 32 | u64::from(*bits)));
        code.push(match (pair, to.file, Operand::constant32(*bits)) {
            (Some(inline), ..) => {
                instruction(Opcode::SMovB64, [pair_of(*to)], [Operand::Inline(inline)])
            }
            (_, File::Scc, _) => set_scc(*bits != 0),
            (_, File::Vector, value) => instruction(Opcode::VMovB32, [*to], [value]),
            (_, _, Operand::Literal(_)) if i16::try_from(*bits as i32).is_ok() => {
                instruction(Opcode::SMovkI32, [*to], [Operand::Immediate(bits & 0xffff)])
            }
            (_, _, value) => instruction(Opcode::SMovB32, [*to], [value]),
        });
        rest = &later[usize::from(pair.is_some())..];
    }
}
