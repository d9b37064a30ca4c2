//! ALU instructions and their groups.

use std::sync::OnceLock;

use smallvec::SmallVec;

use super::alu_table::{AluOp, LDS_IDX_OP, LdsOp};
use super::error::{DecodeError, EncodeError};
use super::field::{FieldLayout, Fields, Layout, Value, bit, bits, coded, join, scattered, split};
use super::opcode::Opcode;
use super::operand::{Channel, Gpr, Operand, Source, Special};
use crate::{Chip, Generation};

coded! {
    /// Scales a float result, before it is clamped.
    Omod {
        None = 0 "",
        Times2 = 1 "* 2.0",
        Times4 = 2 "* 4.0",
        Half = 3 "/ 2.0",
    }

    /// The lanes that run an instruction, by their predicate bit.
    Predicate {
        Off = 0 "Pred_sel_off",
        Zero = 2 "Pred_sel_zero",
        One = 3 "Pred_sel_one",
    }

    /// The cycle in which each source is read. Slot t gives the first four another meaning.
    BankSwizzle {
        Vec012 = 0 "VEC_012/SCL_210",
        Vec021 = 1 "VEC_021/SCL_122",
        Vec120 = 2 "VEC_120/SCL_212",
        Vec102 = 3 "VEC_102/SCL_221",
        Vec201 = 4 "VEC_201",
        Vec210 = 5 "VEC_210",
    }

    /// What is added to the number of a relative operand.
    IndexMode {
        ArX = 0 "AR.x",
        /// Before Evergreen, for constants. Registers take `AR.x` whichever channel is named.
        ArY = 1 "AR.y",
        ArZ = 2 "AR.z",
        ArW = 3 "AR.w",
        /// The loop index.
        Loop = 4 "AL",
        /// Nothing, but the register is one that all wavefronts share.
        Global = 5 "GLOBAL",
        GlobalArX = 6 "GLOBAL_AR.x",
    }
}

/// One slot of an ALU group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Alu {
    /// What it does.
    pub op: AluOp,
    /// The register written. For Cayman's `MOVA_INT`, 0 is AR, and 2 and 3 the CF index registers.
    pub dst: Gpr,
    /// The channel written. It picks the slot even where nothing is written.
    pub channel: Channel,
    /// Whether the register is written: always with three sources, and never by an LDS operation.
    pub write: bool,
    /// The sources. Those that the opcode does not read are encoded all the same.
    pub sources: [Source; 3],
    /// Scales the result. On Cayman, with `update_exec_mask`, it says how lanes are disabled.
    pub omod: Omod,
    /// Whether a float result is clamped to 0 to 1.
    pub clamp: bool,
    /// The lanes that run it.
    pub predicate: Predicate,
    /// Whether its condition becomes the active mask, once the clause ends.
    pub update_exec_mask: bool,
    /// Whether its condition becomes the predicate, from the next group on.
    pub update_pred: bool,
    /// When its sources are read.
    pub bank_swizzle: BankSwizzle,
    /// The index of its relative operands.
    pub index_mode: IndexMode,
    /// For the `_REL` LDS operations, the distance in dwords to the second address.
    pub lds_offset: u8,
    /// R600 only: whether the result is merged with fog.
    pub fog_merge: bool,
}

const LAST: FieldLayout = bit(0, 31);
const OP3: FieldLayout = bits(1, 17, 13);
/// These bits of the opcode are zero unless there are three sources.
const OP3_MARK: FieldLayout = bits(1, 17, 15);
const LDS_OP: FieldLayout = bits(1, 26, 21);

fn op2(chip: Chip) -> FieldLayout {
    match chip.generation() {
        Generation::R600 => bits(1, 17, 8),
        _ => bits(1, 17, 7),
    }
}

impl Alu {
    /// An instruction that writes `channel` of register `gpr`, from up to three sources.
    pub fn new(op: AluOp, gpr: u8, channel: Channel, sources: &[Source]) -> Self {
        Self {
            dst: Gpr::new(gpr),
            write: op.has_result(),
            ..Self::masked(op, channel, sources)
        }
    }

    /// An instruction in the slot of `channel` that writes no register.
    pub fn masked(op: AluOp, channel: Channel, sources: &[Source]) -> Self {
        Self {
            op,
            dst: Gpr::default(),
            channel,
            write: false,
            sources: std::array::from_fn(|index| sources.get(index).copied().unwrap_or_default()),
            omod: Omod::None,
            clamp: false,
            predicate: Predicate::Off,
            update_exec_mask: false,
            update_pred: false,
            bank_swizzle: BankSwizzle::Vec012,
            index_mode: IndexMode::ArX,
            lds_offset: 0,
            fog_merge: false,
        }
    }

    /// The sources that the opcode reads.
    #[inline]
    pub fn used_sources(&self) -> &[Source] {
        &self.sources[..self.op.source_count()]
    }

    /// Whether it adds an index to its destination or to a source.
    pub fn is_relative(&self) -> bool {
        self.dst.relative || self.used_sources().iter().any(|source| source.relative)
    }

    /// Its two words. `last` ends the group.
    pub fn encode(&self, last: bool, chip: Chip) -> Result<[u32; 2], EncodeError> {
        if self.op.is_op3() && !self.write {
            let name = "a masked write";
            return Err(EncodeError::NoField { name, chip });
        }
        let mut operands = self.sources.iter().map(|source| source.operand);
        if let Some(operand) = operands.find(|operand| operand.get(chip).is_none()) {
            return Err(EncodeError::NoOperand { operand, chip });
        }
        Ok(split(self.pack(u128::from(last) << 31, chip)?))
    }

    /// Decodes the instruction at the start of `words`, and tells whether it ends its group.
    pub fn decode(words: &[u32], chip: Chip) -> Result<(Self, bool), DecodeError> {
        let words = join(words, 2)?;
        let mut alu = Self::masked(opcode_of(words, chip)?, Channel::X, &[]);
        alu.unpack(words, chip)?;
        alu.write |= alu.op.is_op3();
        Ok((alu, LAST.read(words) == 1))
    }
}

/// The opcodes with up to two sources, and those with three. A driver's shaders are decoded again
/// whenever their constants change, so a search of the table would be felt.
type Numbering = [[Option<AluOp>; 256]; 2];

fn by_number(chip: Chip) -> &'static Numbering {
    static BY_CHIP: [OnceLock<Numbering>; Chip::ALL.len()] = [const { OnceLock::new() }; _];
    BY_CHIP[chip as usize].get_or_init(|| {
        let mut numbering = [[None; _]; _];
        for &op in AluOp::WITHOUT_LDS {
            if let Some(number) = op.number(chip) {
                numbering[usize::from(op.is_op3())][usize::from(number)].get_or_insert(op);
            }
        }
        numbering
    })
}

fn opcode_of(words: u128, chip: Chip) -> Result<AluOp, DecodeError> {
    let is_op3 = OP3_MARK.read(words) != 0;
    let number = if is_op3 { OP3 } else { op2(chip) }.read(words);
    if is_op3 && number == LDS_IDX_OP.into() && AluOp::Lds(LdsOp::Add).exists_on(chip) {
        let number = LDS_OP.read(words);
        let op = LdsOp::ALL.iter().find(|&&op| op as u32 == number);
        return Ok(AluOp::Lds(
            *op.ok_or(DecodeError::UnknownOpcode("LDS", number))?,
        ));
    }
    let op = by_number(chip)[usize::from(is_op3)]
        .get(number as usize)
        .copied()
        .flatten();
    let kind = if is_op3 {
        "three-source ALU"
    } else {
        AluOp::KIND
    };
    op.ok_or(DecodeError::UnknownOpcode(kind, number))
}

impl Layout for Alu {
    fn fields(&mut self, f: &mut Fields<'_>) {
        let is_lds = self.op.is_lds();
        let is_op2 = !is_lds && !self.op.is_op3();
        let is_r600 = f.chip.generation() == Generation::R600;
        f.opcode(self.op, if is_op2 { op2(f.chip) } else { OP3 });
        if let AluOp::Lds(op) = self.op {
            f.fixed(op as u8, LDS_OP);
        }
        let places = [
            (["source 0", "SRC0_REL", "SRC0_CHAN"], 0, 0u8),
            (["source 1", "SRC1_REL", "SRC1_CHAN"], 0, 13),
            (["source 2", "SRC2_REL", "SRC2_CHAN"], 1, 0),
        ];
        for (index, ([name, relative, channel], word, low)) in places.into_iter().enumerate() {
            let source = &mut self.sources[index];
            let exists = index < 2 || !is_op2;
            let part = |high, from| bits(word, low + high, low + from).only(exists);
            f.operand(name, &mut source.operand, part(8, 0));
            f.add(
                relative,
                &mut source.relative,
                part(9, 9),
                !source.operand.is_numbered(),
            );
            f.add(
                channel,
                &mut source.channel,
                part(11, 10),
                !source.operand.has_channels(),
            );
            f.operand(
                "a negated source",
                &mut source.neg,
                part(12, 12).only(!is_lds),
            );
            let abs = bit(1, index as u8).only(exists && is_op2);
            f.operand("an absolute value", &mut source.abs, abs);
        }
        f.option("INDEX", &mut self.index_mode, bits(0, 28, 26));
        f.operand("the predicate", &mut self.predicate, bits(0, 30, 29));
        f.operand(
            "ExecMask",
            &mut self.update_exec_mask,
            bit(1, 2).only(is_op2),
        );
        f.operand("Pred", &mut self.update_pred, bit(1, 3).only(is_op2));
        if !self.op.is_op3() {
            f.operand("a destination", &mut self.write, bit(1, 4).only(is_op2));
        }
        f.option(
            "FOG_MERGE",
            &mut self.fog_merge,
            bit(1, 5).only(is_op2 && is_r600),
        );
        let omod = if is_r600 {
            bits(1, 7, 6)
        } else {
            bits(1, 6, 5)
        };
        f.operand("an output modifier", &mut self.omod, omod.only(is_op2));
        f.option("BS", &mut self.bank_swizzle, bits(1, 20, 18));
        (self.dst).fields(f, bits(1, 27, 21).only(!is_lds), bit(1, 28).only(!is_lds));
        f.add("SLOT", &mut self.channel, bits(1, 30, 29), is_lds);
        f.operand("_SAT", &mut self.clamp, bit(1, 31).only(!is_lds));
        let offset = scattered(&[32 + 27, 32 + 12, 32 + 28, 32 + 31, 12, 25]);
        f.option("OFFSET", &mut self.lds_offset, offset.only(is_lds));
    }
}

/// Instructions that issue together. All read their sources before any writes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Group {
    /// In the order of their slots.
    pub instructions: SmallVec<[Alu; Group::MAX_INSTRUCTIONS]>,
    /// The words that follow them. Encoding pads these to a pair, and decoding keeps the padding.
    pub literals: SmallVec<[u32; Group::MAX_LITERALS]>,
}

impl Group {
    /// The most instructions in a group, on any chip.
    pub const MAX_INSTRUCTIONS: usize = 5;
    /// The most literals in a group.
    pub const MAX_LITERALS: usize = 4;

    /// A group of these instructions and literals.
    pub fn new(instructions: &[Alu], literals: &[u32]) -> Self {
        Self {
            instructions: instructions.into(),
            literals: literals.into(),
        }
    }

    /// The literals up to the last that a source reads. The hardware takes them in pairs.
    pub fn literals_read(&self) -> usize {
        let sources = self.instructions.iter().flat_map(Alu::used_sources);
        let needs = sources.map(|source| match source.operand {
            Operand::Literal => source.channel.index() + 1,
            Operand::Special(Special::LdsDirectA | Special::LdsDirectB) => 2,
            _ => 0,
        });
        needs.max().unwrap_or(0)
    }

    /// Its size in 64-bit slots, which is what a clause counts.
    pub fn size(&self) -> usize {
        self.instructions.len() + self.literals.len().div_ceil(2)
    }

    /// Appends its words. The rules of slots and ports are not checked.
    pub fn encode(&self, chip: Chip, words: &mut Vec<u32>) -> Result<(), EncodeError> {
        let count = self.instructions.len();
        let (given, read) = (self.literals.len(), self.literals_read());
        if !(1..=Self::MAX_INSTRUCTIONS).contains(&count) {
            return Err(EncodeError::GroupSize(count));
        } else if !(read..=read.next_multiple_of(2)).contains(&given) {
            return Err(EncodeError::Literals { given, read });
        }
        for (index, alu) in self.instructions.iter().enumerate() {
            words.extend(alu.encode(index + 1 == count, chip)?);
        }
        words.extend(&self.literals);
        words.extend((given % 2 == 1).then_some(0));
        Ok(())
    }

    /// Decodes the group at the start of `words`. It takes twice [`Self::size`] of them.
    pub fn decode(mut words: &[u32], chip: Chip) -> Result<Self, DecodeError> {
        let mut group = Self::default();
        while group.instructions.len() < Self::MAX_INSTRUCTIONS {
            let (alu, last) = Alu::decode(words, chip)?;
            group.instructions.push(alu);
            words = &words[2..];
            if last {
                let literals = words.get(..group.literals_read().next_multiple_of(2));
                group.literals = literals.ok_or(DecodeError::Truncated)?.into();
                return Ok(group);
            }
        }
        Err(DecodeError::EndlessGroup)
    }

    /// The groups that fill `words`, each with its offset in words. An error is the last item.
    pub fn decode_clause(
        words: &[u32],
        chip: Chip,
    ) -> impl Iterator<Item = (usize, Result<Self, DecodeError>)> {
        let mut next = 0;
        std::iter::from_fn(move || {
            let offset = next;
            let rest = words.get(offset..).filter(|rest| !rest.is_empty())?;
            let group = Self::decode(rest, chip);
            next += group.as_ref().map_or(rest.len(), |group| 2 * group.size());
            Some((offset, group))
        })
    }
}
