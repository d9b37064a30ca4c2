//! Loads, stores and atomics.

use smallvec::smallvec;
use wavestep_ir::shader::table;
use wavestep_ir::{AddressSpace, AtomicOp, Op as IrOp, Type, Value};
use wavestep_isa::Generation;
use wavestep_isa::r600::{AluOp, LdsOp, Opcode, RatOp, Special};

use super::{Selector, defined, results};
use crate::analysis::accesses::split_offset;
use crate::error::{CompileError, Result};
use crate::r600::arrays::Home;
use crate::r600::group::KCACHE_SET;
use crate::r600::machine::{Cell, Memory, Op, Operand, Resource, Rows, Source, Sources, Window};
use crate::r600::resources::{ARGUMENTS, TABLES};

/// A kernel's arguments are this constant buffer.
const ARGUMENT_BUFFER: u8 = 0;
/// All that a kernel's pointers reach is this random-access target.
const GLOBAL_RAT: u8 = 0;
/// The buffer of results has room for this many wavefronts of each shader engine.
const WAVES_PER_ENGINE: u32 = 256;
/// Each has this many places there, however few lanes it has.
const SLOTS_PER_WAVE: u32 = 64;

/// An access, with its address as something variable plus a constant.
#[derive(Clone, Copy)]
pub(super) struct BaseOffset {
    pub base: Source,
    offset: i64,
    bytes: usize,
    /// Other accesses keep their side of it.
    is_ordered: bool,
}

impl BaseOffset {
    pub fn new(base: Source, offset: i64, bytes: usize) -> Self {
        Self {
            base,
            offset,
            bytes,
            is_ordered: false,
        }
    }
}

/// Its instructions for local and global memory, without a result and then with one. With no `op`
/// it is a compare-and-swap.
fn atomic_ops(op: Option<AtomicOp>) -> Option<([LdsOp; 2], [RatOp; 2])> {
    use {AtomicOp as A, LdsOp as L, RatOp as R};
    let Some(op) = op else {
        return Some((
            [L::CmpStore, L::CmpXchgRet],
            [R::CmpxchgInt, R::CmpxchgIntRtn],
        ));
    };
    Some(match op {
        A::Xchg => ([L::Write, L::XchgRet], [R::XchgRtn, R::XchgRtn]),
        A::Add => ([L::Add, L::AddRet], [R::Add, R::AddRtn]),
        A::Sub => ([L::Sub, L::SubRet], [R::Sub, R::SubRtn]),
        A::And => ([L::And, L::AndRet], [R::And, R::AndRtn]),
        A::Or => ([L::Or, L::OrRet], [R::Or, R::OrRtn]),
        A::Xor => ([L::Xor, L::XorRet], [R::Xor, R::XorRtn]),
        A::Max => ([L::MaxInt, L::MaxIntRet], [R::MaxInt, R::MaxIntRtn]),
        A::Min => ([L::MinInt, L::MinIntRet], [R::MinInt, R::MinIntRtn]),
        A::UMax => ([L::MaxUint, L::MaxUintRet], [R::MaxUint, R::MaxUintRtn]),
        A::UMin => ([L::MinUint, L::MinUintRet], [R::MinUint, R::MinUintRtn]),
        A::UIncWrap => ([L::Inc, L::IncRet], [R::IncUint, R::IncUintRtn]),
        A::UDecWrap => ([L::Dec, L::DecRet], [R::DecUint, R::DecUintRtn]),
        _ => return None,
    })
}

impl Selector<'_> {
    pub(super) fn access(&mut self, value: Value) -> Result<Sources> {
        let inst = &self.function[value];
        let space = self.function[inst.args[0]].ty.address_space();
        if space == Some(AddressSpace::PRIVATE) {
            return Ok(self.private(value));
        }
        let ty = inst
            .args
            .get(1)
            .map_or(inst.ty, |&data| self.function[data].ty);
        let place = BaseOffset {
            is_ordered: inst.op.effect() == wavestep_ir::Effect::Writes,
            ..self.place(inst.args[0], ty)
        };
        let data = inst.args[1..].iter().flat_map(|&arg| self.get(arg));
        let data: Sources = data.map(defined).collect();
        let is_local = space == Some(AddressSpace::LOCAL);
        let op = match (&inst.op, space) {
            (IrOp::Load(_), _) if is_local => return Ok(self.read_local(place)),
            (IrOp::Load(_), Some(ARGUMENTS)) => return Ok(self.read_arguments(place)),
            (IrOp::Load(_), Some(TABLES)) => return Ok(self.fetch(Resource::Tables, place, None)),
            (IrOp::Load(_), _) => {
                let memory = (space == Some(AddressSpace::GLOBAL)).then_some(Memory::Global);
                return Ok(self.fetch(Resource::Buffers, place, memory));
            }
            (IrOp::Store(_), _) => {
                if is_local {
                    self.write_local(place, &data)
                } else {
                    self.write_bytes(GLOBAL_RAT, place, &data)
                }
                return Ok(Sources::new());
            }
            (&IrOp::Atomic(op, _), _) => Some(op),
            _ => None,
        };
        let (lds, rat) = atomic_ops(op)
            .ok_or_else(|| CompileError::internal(format_args!("{op:?} is not legal")))?;
        let returns = self.users[value] > 0;
        Ok(if is_local {
            self.lds(lds[usize::from(returns)], place, 0, &data, returns)
        } else {
            let index = self.word_index(place);
            self.rat_atomic(rat[usize::from(returns)], GLOBAL_RAT, &[index], &data)
        })
    }

    /// An access of a `ty` at `address`.
    pub(super) fn place(&self, address: Value, ty: Type) -> BaseOffset {
        let (base, offset) = split_offset(self.setting.types, self.function, address);
        let base = base.map_or(0.into(), |base| self.word(base));
        BaseOffset::new(base, offset, self.setting.types.store_size(ty) as usize)
    }

    fn add_constant(&mut self, base: Source, offset: i64) -> Source {
        match base.bits() {
            _ if offset == 0 => base,
            Some(bits) => bits.wrapping_add(offset as u32).into(),
            None => self.alu(AluOp::AddInt, &[base, (offset as u32).into()]),
        }
    }

    fn read_arguments(&mut self, place: BaseOffset) -> Sources {
        let Some(words) = self.cached(ARGUMENT_BUFFER, place) else {
            return self.fetch(Resource::Arguments, place, None);
        };
        if place.bytes >= 4 {
            return words;
        }
        let [offset, width] = [place.offset as u32 % 4, place.bytes as u32].map(|bytes| bytes * 8);
        smallvec![self.alu(AluOp::BfeUint, &[words[0], offset.into(), width.into()])]
    }

    /// Reads a buffer that nothing writes. Only the first slots are constant buffers too.
    pub(super) fn read_constants(&mut self, slot: u8, place: BaseOffset) -> Sources {
        let may_cache = u32::from(slot) <= table::PUSH_CONSTANTS && place.bytes >= 4;
        let cached = may_cache.then(|| self.cached(slot, place)).flatten();
        cached.unwrap_or_else(|| self.fetch(Resource::Slot(slot), place, None))
    }

    /// The words of a constant buffer that hold `place`, if it is constant and a window is to be had.
    fn cached(&mut self, buffer: u8, place: BaseOffset) -> Option<Sources> {
        let (windows, size) = (&mut self.kernel.windows, usize::from(4 * KCACHE_SET));
        let first = usize::try_from(place.offset).ok()? / 4;
        (place.base.bits() == Some(0)).then_some(())?;
        let words = (first..first + place.bytes.div_ceil(4)).map(|word| {
            let line = u8::try_from(word / size * 2).ok()?;
            let window = Window { buffer, line };
            windows.extend((!windows.contains(&window) && windows.len() < 2).then_some(window));
            let set = windows.iter().position(|it| *it == window)?;
            Some(Source::new(Operand::Argument(
                (set * size + word % size) as u16,
            )))
        });
        words.collect()
    }

    pub(super) fn fetch(
        &mut self,
        resource: Resource,
        place: BaseOffset,
        memory: Option<Memory>,
    ) -> Sources {
        let mut words = Sources::new();
        for start in (0..place.bytes).step_by(16) {
            let (distance, bytes) = (place.offset + start as i64, (place.bytes - start).min(16));
            let offset = u16::try_from(distance).unwrap_or(0);
            let address = self.add_constant(place.base, distance - i64::from(offset));
            let address = self.in_register(address);
            let op = Op::Fetch {
                resource,
                bytes: bytes as u8,
                offset,
            };
            let inst = self.emit(op, bytes.div_ceil(4), &[address]);
            inst.memory = memory.map(|memory| (memory, place.is_ordered));
            words.extend(results(inst));
        }
        words
    }

    fn in_register(&mut self, source: Source) -> Source {
        source
            .temp()
            .map_or_else(|| self.alu(AluOp::Mov, &[source]), |_| source)
    }

    /// An LDS instruction on the word with this number.
    fn lds(
        &mut self,
        op: LdsOp,
        place: BaseOffset,
        word: usize,
        data: &[Source],
        returns: bool,
    ) -> Sources {
        let address = self.add_constant(place.base, place.offset + 4 * word as i64);
        let sources: Sources = [address].iter().chain(data).copied().collect();
        let inst = self.emit(Op::Lds(op), returns.into(), &sources);
        inst.memory = Some((Memory::Local, place.is_ordered));
        results(inst)
    }

    fn read_local(&mut self, place: BaseOffset) -> Sources {
        let op = match place.bytes {
            1 => LdsOp::UbyteReadRet,
            2 => LdsOp::UshortReadRet,
            _ => LdsOp::ReadRet,
        };
        let words = 0..place.bytes.div_ceil(4);
        words
            .flat_map(|word| self.lds(op, place, word, &[], true))
            .collect()
    }

    fn write_local(&mut self, place: BaseOffset, data: &[Source]) {
        let op = match place.bytes {
            1 => LdsOp::ByteWrite,
            2 => LdsOp::ShortWrite,
            _ => LdsOp::Write,
        };
        for (word, &source) in data.iter().enumerate() {
            self.lds(op, place, word, &[source], false);
        }
    }

    /// A RAT with no format is indexed in words.
    pub(super) fn word_index(&mut self, place: BaseOffset) -> Source {
        let address = self.add_constant(place.base, place.offset);
        self.alu(AluOp::LshrInt, &[address, 2.into()])
    }

    /// `index` has one channel, or three for an image. `data` goes by channel.
    pub(super) fn rat(&mut self, op: RatOp, id: u8, index: &[Source], data: &[Source]) {
        let mut sources = [&index[..1], data].concat();
        sources.resize(5, Source::NONE);
        sources.extend(&index[1..]);
        self.emit(Op::Rat { op, id }, 0, &sources).memory = Some((Memory::Global, true));
    }

    pub(super) fn write_bytes(&mut self, id: u8, place: BaseOffset, data: &[Source]) {
        if place.bytes < 4 {
            return self.write_masked(id, place, data[0]);
        }
        let op = if RatOp::StoreDword.exists_on(self.setting.chip) {
            RatOp::StoreDword
        } else {
            RatOp::StoreRaw
        };
        for (offset, words) in (place.offset..).step_by(16).zip(data.chunks(4)) {
            let index = self.word_index(BaseOffset { offset, ..place });
            self.rat(op, id, &[index], words);
        }
    }

    /// Replaces a byte or short within its word, at once.
    fn write_masked(&mut self, id: u8, place: BaseOffset, value: Source) {
        let mask = Source::from((1 << (place.bytes * 8)) - 1);
        let value = self.alu(AluOp::AndInt, &[value, mask]);
        let address = self.add_constant(place.base, place.offset);
        let shift = self.alu(AluOp::LshlInt, &[address, 3.into()]);
        let [value, mask] = [value, mask].map(|bits| self.alu(AluOp::LshlInt, &[bits, shift]));
        let index = self.word_index(place);
        let data = [value, Source::NONE, Source::NONE, mask];
        self.rat(RatOp::Mskor, id, &[index], &data);
    }

    /// The atomic `value` on a buffer or an image. A compare-and-swap's `data` has the new value first.
    pub(super) fn resource_atomic(
        &mut self,
        value: Value,
        op: Option<AtomicOp>,
        id: u8,
        index: &[Source],
        data: &[Value],
    ) -> Result<Sources> {
        if self.word_count(self.function[value].ty) > 1 {
            return Err(self.unsupported("64-bit atomics"));
        }
        let (_, ops) = atomic_ops(op)
            .ok_or_else(|| self.unsupported("an atomic minimum or maximum of floats"))?;
        let operands: Sources = data.iter().rev().map(|&it| self.word(it)).collect();
        Ok(self.rat_atomic(
            ops[usize::from(self.users[value] > 0)],
            id,
            index,
            &operands,
        ))
    }

    /// A compare-and-swap's `operands` have the expected value first.
    fn rat_atomic(&mut self, op: RatOp, id: u8, index: &[Source], operands: &[Source]) -> Sources {
        let mut data = [
            operands[operands.len() - 1],
            Source::NONE,
            Source::NONE,
            Source::NONE,
        ];
        if op.returns() {
            data[1] = self.return_slot;
        }
        if let [expected, _] = *operands {
            data[if self.setting.chip.generation() == Generation::Cayman {
                2
            } else {
                3
            }] = expected;
        }
        self.rat(op, id, index, &data);
        if op.returns() {
            let result = BaseOffset::new(self.return_slot, 0, 4);
            self.fetch(Resource::Returns, result, Some(Memory::Global))
        } else {
            Sources::new()
        }
    }

    pub(super) fn find_return_slot(&mut self) -> Source {
        let [engine, wave] = [Special::EngineId, Special::HardwareWaveId]
            .map(|id| Source::new(Operand::Special(id)));
        let wave = self.alu(
            AluOp::MuladdUint24,
            &[engine, WAVES_PER_ENGINE.into(), wave],
        );
        let lane = results(self.emit(Op::Lane, 1, &[]))[0];
        self.alu(AluOp::MuladdUint24, &[wave, SLOTS_PER_WAVE.into(), lane])
    }

    /// An access within one row of an array.
    fn private(&mut self, value: Value) -> Sources {
        let inst = &self.function[value];
        let pointer = &self.function[inst.args[0]];
        let (start, index) = match pointer.op {
            IrOp::Offset { .. } => (pointer.args[0], self.word(pointer.args[1])),
            _ => (inst.args[0], Source::NONE),
        };
        let address = split_offset(self.setting.types, self.function, start).1 as u32;
        let (number, array) = self.setting.arrays.at(address);
        let word = (address - array.address) / 4;
        let row = array.first_row + word / array.width;
        let first = (array.first_channel + word % array.width) as u8;
        let stored = inst.args.get(1).map(|&stored| self.get(stored));
        let stored: Option<Sources> = stored.map(|words| words.into_iter().map(defined).collect());
        let count = self.word_count(inst.ty);
        if array.home == Home::Scratch {
            let rows = match index {
                Source::NONE => Rows {
                    first: row,
                    last: row,
                },
                _ => Rows {
                    first: 0,
                    last: array.first_row + array.rows - 1,
                },
            };
            let mut sources = [Source::NONE; 5];
            if index != Source::NONE {
                sources[0] = self.add_constant(index, row.into());
            }
            let inst = match &stored {
                Some(words) => {
                    sources[1 + usize::from(first)..][..words.len()].copy_from_slice(words);
                    self.emit(Op::WriteScratch(rows), 0, &sources)
                }
                None => self.emit(Op::ReadScratch(rows), count, &sources[..1]),
            };
            inst.defs
                .insert_many(0, std::iter::repeat_n(None, first.into()));
            inst.memory = Some((Memory::Scratch(number), stored.is_some()));
            return results(inst);
        }
        let mut words = Sources::new();
        for (channel, at) in (first..).zip(0..stored.as_ref().map_or(count, Sources::len)) {
            let cell = Cell { row, channel };
            let inst = match &stored {
                Some(words) => self.emit(Op::WriteStack(cell), 0, &[index, words[at]]),
                None => self.emit(Op::ReadStack(cell), 1, &[index]),
            };
            inst.memory = Some((
                Memory::Stack {
                    array: number,
                    channel,
                },
                stored.is_some(),
            ));
            words.extend(results(inst));
        }
        words
    }
}
