//! Interpolation, and the end of a shader.

use wavestep_ir::{Intrinsic, Op, Type, Value};
use wavestep_isa::si::{self, Encoding, Modifiers, Opcode, Operand, Register, Trait};

use super::emit::Draft;
use super::intrinsics::M0;
use super::{Selector, Words};
use crate::error::Result;
use crate::regalloc::{Bank, Constraint, Kind, Tuple, Word};
use crate::si::machine::{Inst, Machine, Slot};

impl Selector<'_> {
    pub(super) fn graphics(&mut self, value: Value, intrinsic: Intrinsic) -> Result<Words> {
        use Intrinsic as I;
        let args = &self.function[value].args[..];
        match intrinsic {
            I::InterpP1 | I::InterpP2 | I::InterpMov => return self.interpolate(intrinsic, args),
            I::IsLive => {
                return Ok(self
                    .covered
                    .clone()
                    .unwrap_or_else(|| [Word::Constant(!0); 2][..].into()));
            }
            I::Kill => self.keep_only(args[0]),
            I::Export | I::ExportPacked => self.export(args)?,
            I::Return => self.give_back(args)?,
            I::Image(call) => return self.image(value, call),
            _ => return Err(self.unsupported(format_args!("`{}`", intrinsic.name()))),
        }
        Ok(Words::new())
    }

    /// An operand that goes into the instruction, and so is a constant below `limit`.
    pub(super) fn field(&self, value: Value, limit: u32) -> Result<u32> {
        let bits = self
            .function
            .bits(value)
            .filter(|&bits| bits < limit.into());
        let what = format_args!("this operand unless it is a constant below {limit}");
        Ok(bits.ok_or_else(|| self.unsupported(what))? as u32)
    }

    fn interpolate(&mut self, intrinsic: Intrinsic, args: &[Value]) -> Result<Words> {
        let (own, [channel, attribute, mask]) = args.split_last_chunk().expect("it is verified");
        let attribute = 4 * self.field(*attribute, 32)? + self.field(*channel, 4)?;
        let mut draft = match intrinsic {
            Intrinsic::InterpMov => {
                Draft::new(Opcode::VInterpMovF32).fixed(Operand::Immediate(self.field(own[0], 3)?))
            }
            Intrinsic::InterpP1 => {
                Draft::new(Opcode::VInterpP1F32).read(&self.in_vgprs(&self.get(own[0])))
            }
            _ => Draft::new(Opcode::VInterpP2F32).read(&self.in_vgprs(&self.get(own[1]))),
        };
        let constraint = match intrinsic {
            Intrinsic::InterpP2 => {
                Constraint::Tied(draft.implicit(&self.in_vgprs(&self.get(own[0])), Constraint::Any))
            }
            // A second operand keeps the result apart from the weights.
            Intrinsic::InterpP1 if self.setting.chip.si().lds_banks == 16 => Constraint::Tied(
                draft.implicit(&self.in_vgprs(&[Word::Constant(0)]), Constraint::Any),
            ),
            _ => Constraint::Any,
        };
        if self.m0 != Some(M0::Parameters(*mask)) {
            self.set_m0(
                Opcode::SMovB32,
                &[&self.get(*mask)],
                Some(M0::Parameters(*mask)),
            );
        }
        let words = self.define(&mut draft, Bank::Vector, 1, constraint);
        self.finish(draft.fixed(Operand::Immediate(attribute)));
        Ok(words)
    }

    /// Nothing but exports follows, so EXEC may stay narrowed.
    fn keep_only(&mut self, condition: Value) {
        if let Some(covered) = self.covered.clone() {
            let leave_quads = self.scalar_draft(Opcode::SMovB64, &[&covered]);
            self.finish(leave_quads.writing(Register::EXEC));
        }
        if self.function.bits(condition) != Some(1) {
            let narrow = self.with_exec(Opcode::SAndB64, &self.get(condition));
            self.finish(narrow.writing(Register::EXEC));
        }
    }

    fn export(&mut self, args: &[Value]) -> Result<()> {
        let (data, flags) = args[2..].split_at(args.len() - 4);
        let mut draft = Draft::new(Opcode::Exp).fixed(Operand::Immediate(self.field(args[0], 64)?));
        draft.template.modifiers = Modifiers {
            compr: data.len() == 2,
            done: self.field(flags[0], 2)? == 1,
            vm: self.field(flags[1], 2)? == 1,
            ..Modifiers::default()
        };
        let (enabled, channels) = (self.field(args[1], 16)?, 4 / data.len());
        for (at, &value) in data.iter().enumerate() {
            let slot = match enabled >> (at * channels) & 1 {
                0 => Slot::Fixed(Operand::Off),
                _ => Slot::Tuple(draft.implicit(&self.in_vgprs(&self.get(value)), Constraint::Any)),
            };
            draft = (0..channels).fold(draft, |draft, _| draft.slot(slot));
        }
        self.finish(draft.with_effect());
        Ok(())
    }

    /// Floats are left in VGPRs and all else in SGPRs, each from the first.
    fn give_back(&mut self, args: &[Value]) -> Result<()> {
        let mut end = Inst::new(Kind::Target(Machine::Return), self.location);
        for bank in [Bank::Scalar, Bank::Vector] {
            let is_here =
                |arg: &&Value| (self.function[**arg].ty == Type::F32) == (bank == Bank::Vector);
            let mut words: Words = args
                .iter()
                .filter(is_here)
                .map(|&arg| self.word(arg))
                .collect();
            if words.is_empty() {
                continue;
            } else if bank == Bank::Scalar && self.setting.has_scratch {
                return Err(
                    self.unsupported("returning integers from a shader that needs scratch memory")
                );
            } else if bank == Bank::Scalar {
                words = words.into_iter().map(|word| self.uniform(word)).collect();
            }
            end.uses.push(Tuple {
                constraint: Constraint::Fixed(0),
                ..Tuple::new(&self.copy(&words, bank))
            });
        }
        end.has_effect = true;
        self.push(end);
        Ok(())
    }

    /// `value` between 0 and 1, as a modifier of the instruction that gives it if that can have one.
    pub(super) fn clamp(&mut self, value: Value) -> Words {
        let is_arithmetic = matches!(self.function[value].op, Op::Binary(_) | Op::Intrinsic(_));
        if !(is_arithmetic && self.is_only_used_here(value) && self.add_clamp(self.word(value))) {
            let input = self.float_input(value);
            let input = super::vector_alu::Input {
                words: super::emit::as_words(&self.in_vgprs(&input.words)),
                ..input
            };
            let copy = self.vector_with(Opcode::VMaxF32, &[input.clone(), input]);
            self.add_clamp(copy[0]);
            return copy;
        }
        self.get(value)
    }

    fn add_clamp(&mut self, result: Word) -> bool {
        let (block, program) = (self.block(), &mut self.kernel.program);
        let Word::Temp(temp) = result else {
            return false;
        };
        let mut insts = program.blocks[block].insts.iter_mut().rev();
        let maker = insts.find(|inst| inst.defined().any(|def| def == temp));
        let Some(Kind::Target(Machine::Op(template))) = maker.map(|inst| &mut inst.kind) else {
            return false;
        };
        let is_literal = |slot| matches!(slot, Slot::Fixed(Operand::Literal(_)));
        let fits = template.opcode.defs() == [si::Type::F32]
            && template.opcode.encoding() != Encoding::Vintrp
            && !template.opcode.has(Trait::Only32)
            && !template
                .sources
                .iter()
                .any(|source| is_literal(source.slot));
        if fits {
            (template.modifiers.clamp, program.temps[temp].origin) = (true, None);
        }
        fits
    }
}
