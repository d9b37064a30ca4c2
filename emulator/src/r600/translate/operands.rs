//! Finds the sources of ALU instructions.

use smallvec::SmallVec;
use wavestep_isa::r600::{
    Alu, BufferIndex, Channel, IndexMode, Kcache, KcacheMode, Operand, Slot, Source, Special,
};

use super::hazards::Reference;
use super::lanewise::Argument;
use super::{SHARED, Translation, Translator, UNDEFINED};
use crate::exec::lanes::{Lanes, each_lane};
use crate::exec::problem::Problem;
use crate::exec::rows::{Input, JUNK, Row};
use crate::r600::effect::Effect;
use crate::r600::indexed::{Beyond, Index, loop_index};
use crate::r600::setup::ConstantSpace;
use crate::r600::wave::{CLAUSE_TEMPORARIES, Mask, Target, Wave, rows};
use crate::{FindingKind, GprChannel};

const CONSTANT_FILE: u32 = 256;
/// What an index finds outside the constant file or the locked lines (Evergreen ISA 4.6.3).
const BEYOND_CONSTANTS: u32 = 0x7fff_ffff;

impl Translator<'_> {
    pub(super) fn arguments(
        &mut self,
        alu: &Alu,
        literals: &[u32; 4],
    ) -> Translation<SmallVec<[Argument; 3]>> {
        let argument = |source: &Source| {
            Ok(Argument {
                input: self.source(alu, source, literals)?,
                abs: source.abs,
                neg: source.neg,
            })
        };
        alu.used_sources().iter().map(argument).collect()
    }

    pub(super) fn source(
        &mut self,
        alu: &Alu,
        source: &Source,
        literals: &[u32; 4],
    ) -> Translation<Input> {
        let (channel, lanes) = (source.channel, Mask::from(alu.predicate));
        Ok(match source.operand {
            Operand::Gpr(gpr) => {
                let register = GprChannel::new(gpr, channel);
                let index = self.index(alu, source.relative, true)?;
                self.check_not_too_soon(Reference {
                    base: register,
                    index,
                    lanes,
                });
                Input::Row(match index {
                    Index::None => self.read_register(register)?,
                    _ => {
                        self.gather(self.indexed(register, index, lanes, Beyond::FirstRegister)?)
                    }
                })
            }
            Operand::Kcache { set, index: number } => {
                let index = self.index(alu, source.relative, false)?;
                if matches!(index, Index::Address(_)) {
                    let predicate = "indexes a locked constant by AR, where only the loop index \
                                     is valid; fetch the constant instead";
                    return Err(Problem::new(FindingKind::IllegalInstruction, predicate));
                }
                let lock = self.clause.kcache[usize::from(set)];
                self.constant(Some(lock), number, channel, index, lanes)?
            }
            Operand::ConstantFile(number) => {
                let index = self.index(alu, source.relative, false)?;
                self.constant(None, number, channel, index, lanes)?
            }
            Operand::Inline(inline) => self.constants.input(inline.bits()),
            Operand::Literal => self.constants.input(literals[channel.index()]),
            Operand::Pv => self.forwarded(Slot::from(channel), &format!("PV.{channel}")),
            Operand::Ps => self.forwarded(Slot::T, "PS"),
            Operand::Special(Special::LdsDirectA) => self.read_lds_directly(literals[0], lanes),
            Operand::Special(Special::LdsDirectB) => self.read_lds_directly(literals[1], lanes),
            Operand::Special(special) => self.special(special)?,
            Operand::Param(_) => return Err(UNDEFINED.into()),
        })
    }

    /// The row that a source reads, if the code alone says which.
    pub(super) fn fixed_row(&self, source: &Source) -> Option<Row> {
        match source.operand {
            Operand::Gpr(gpr) => self.alu_row(GprChannel::new(gpr, source.channel)).ok(),
            Operand::Pv => self.clause.forwarded[source.channel.index()],
            Operand::Ps => self.clause.forwarded[Slot::T.index()],
            _ => None,
        }
    }

    /// The row of a declared register or a clause temporary.
    pub(super) fn alu_row(&self, register: GprChannel) -> Translation<Row> {
        if self.is_clause_temporary(register) {
            Ok(rows::clause_temporary(register.gpr, register.channel))
        } else {
            self.declared_row(register)
        }
    }

    pub(super) fn is_clause_temporary(&self, register: GprChannel) -> bool {
        register.gpr >= self.variant.gprs && CLAUSE_TEMPORARIES.contains(&register.gpr)
    }

    fn read_register(&mut self, register: GprChannel) -> Translation<Row> {
        let row = self.alu_row(register)?;
        if self.is_clause_temporary(register) && !self.clause.written.contains(&row) {
            let why =
                "a clause temporary that this clause has not written; use a declared register";
            self.report(missing_producer(&register.to_string(), why));
        }
        Ok(row)
    }

    /// What `alu` adds to the number of a register or a constant.
    pub(super) fn index(
        &mut self,
        alu: &Alu,
        is_relative: bool,
        of_gpr: bool,
    ) -> Translation<Index> {
        let channel = match alu.index_mode {
            _ if !is_relative => return Ok(Index::None),
            IndexMode::Loop => return Ok(Index::Loop),
            IndexMode::Global | IndexMode::GlobalArX => return Err(SHARED.into()),
            _ if of_gpr => Channel::X,
            mode => Channel::from_index(mode as usize),
        };
        if !self.clause.address[channel.index()] {
            let why = "which no earlier group of this clause has loaded; AR does not outlive a \
                       clause, so put a `MOVA_INT` before it";
            return Err(missing_producer(
                &format!("AR.{}", Slot::from(channel)),
                why,
            ));
        }
        let address = Input::Row(rows::address(channel));
        self.declare(Effect::Steer("indexes by", address, alu.predicate.into()));
        Ok(Index::Address(channel))
    }

    fn forwarded(&mut self, slot: Slot, name: &str) -> Input {
        if let Some(row) = self.clause.forwarded[slot.index()] {
            return Input::Row(row);
        }
        self.report(match &self.clause.previous {
            None => missing_producer(
                name,
                "but is in the first group of its clause; read a register",
            ),
            Some(previous) => {
                let why = format!(
                    "but the group of {previous} has no result in slot {slot}; read the slot that \
                     computes the value, or its register"
                );
                missing_producer(name, &why).earlier(previous.offset)
            }
        });
        self.constants.input(JUNK)
    }

    /// A channel of a locked constant, or with no lock of one in the constant file.
    fn constant(
        &mut self,
        lock: Option<Kcache>,
        number: u8,
        channel: Channel,
        index: Index,
        lanes: Mask,
    ) -> Translation<Input> {
        let first = lock.map_or(0, |lock| u32::from(lock.line) * Kcache::LINE) + u32::from(number);
        let space = |bank: u32| lock.map_or(ConstantSpace::File, |_| ConstantSpace::Buffer(bank));
        let Kcache {
            mode,
            bank,
            bank_index,
            ..
        } = lock.unwrap_or_default();
        let follows_loop = mode == KcacheMode::LoopIndexed;
        if index == Index::None && !follows_loop && bank_index == BufferIndex::None {
            let space = space(bank.into());
            let value = self.given.read(space, first, channel);
            self.folded
                .push((space, first, channel, value.as_ref().ok().copied()));
            return Ok(self.constants.input(value?));
        }
        let is_file = lock.is_none();
        // A lock that follows the loop index moves with it.
        let reach = match lock {
            None => 0..CONSTANT_FILE,
            Some(_) if follows_loop => 0..u32::MAX,
            Some(lock) => first - u32::from(number)..first - u32::from(number) + lock.constants(),
        };
        Ok(self.state(move |wave| {
            // The lock starts at the line that the loop index is in, and that index adds the rest.
            let line = Kcache::LINE as i32;
            let moved = if follows_loop && index != Index::Loop {
                loop_index(wave)?.div_euclid(line) * line
            } else {
                0
            };
            let space = if is_file {
                ConstantSpace::File
            } else {
                ConstantSpace::Buffer(wave.indexed(bank, bank_index))
            };
            let mut values = index.plus(first.wrapping_add_signed(moved), wave)?;
            for lane in each_lane(wave.masks[lanes]) {
                let value = match values[lane] {
                    number if reach.contains(&number) => {
                        wave.bound.constants.read(space, number, channel)
                    }
                    _ => Ok(BEYOND_CONSTANTS),
                };
                values[lane] = value.map_err(|problem| problem.lane(lane))?;
            }
            Ok(values)
        }))
    }

    /// A source that depends on more than registers.
    pub(super) fn state(
        &mut self,
        read: impl Fn(&Wave) -> Translation<Lanes> + Send + Sync + 'static,
    ) -> Input {
        let row = self.temporary();
        self.declare(Effect::Compute {
            op: None,
            sources: SmallVec::new(),
            target: Target::whole(row),
        });
        self.plain(move |wave| {
            *wave.rows.get_mut(row) = read(wave)?;
            Ok(())
        });
        Input::Row(row)
    }

    fn special(&mut self, special: Special) -> Translation<Input> {
        use Special::*;
        let read: fn(&Wave) -> u32 = match special {
            QueueA | QueueAPop => return Ok(self.queue_head(0)),
            QueueB | QueueBPop => return Ok(self.queue_head(1)),
            LoopIndex => return Ok(self.state(|wave| Index::Loop.plus(0, wave))),
            TimeLow => |wave| wave.time() as u32,
            TimeHigh => |wave| (wave.time() >> 32) as u32,
            MaskLow => |wave| wave.masks[Mask::Active] as u32,
            MaskHigh => |wave| (wave.masks[Mask::Active] >> 32) as u32,
            HardwareWaveId => |wave| wave.place() % Wave::PER_ENGINE,
            EngineId => |wave| wave.place() / Wave::PER_ENGINE,
            WaveIdInGroup => |wave| wave.index,
            WavesInGroup => |wave| wave.group_waves,
            SimdId | HardwareGroupId | AluOdd => |_| 0,
            _ => return Err(UNDEFINED.into()),
        };
        Ok(self.state(move |wave| Ok(Lanes::splat(read(wave)))))
    }
}

pub(super) fn missing_producer(name: &str, why: &str) -> Box<Problem> {
    Problem::new(FindingKind::MissingProducer, format!("reads {name}, {why}")).register(name)
}
