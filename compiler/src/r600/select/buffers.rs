//! The buffer intrinsics. A raw buffer is fetched by bytes, and a buffer of texels by their index.

use wavestep_ir::{Intrinsic as I, Type, Value};
use wavestep_isa::r600::{AluOp, Opcode, RatOp, VertexOp};

use super::memory::BaseOffset;
use super::{Selector, defined, results};
use crate::analysis::accesses::split_offset;
use crate::error::{CompileError, Result};
use crate::r600::descriptors::measured_slot;
use crate::r600::machine::{Memory, Op, Resource, Source, Sources};

impl Selector<'_> {
    pub(super) fn buffer_intrinsic(&mut self, value: Value, intrinsic: I) -> Result<Sources> {
        let inst = &self.function[value];
        match (intrinsic, &inst.args[..]) {
            (I::ScalarBufferLoad, &[descriptor, offset, _]) => {
                let buffer = self.resource(descriptor)?;
                Ok(self.read_constants(buffer, self.place(offset, inst.ty)))
            }
            (I::RawBufferLoad, &[descriptor, offset, scalar_offset, _]) => {
                let resource = Resource::Slot(self.resource(descriptor)?);
                let place = self.raw_place([offset, scalar_offset], inst.ty);
                Ok(self.fetch(resource, place, Some(Memory::Global)))
            }
            (I::RawBufferStore, &[data, descriptor, offset, scalar_offset, _]) => {
                let id = self.rat_of(descriptor)?;
                let place = self.raw_place([offset, scalar_offset], self.function[data].ty);
                let words: Sources = self.get(data).into_iter().map(defined).collect();
                self.write_bytes(id, place, &words);
                Ok(Sources::new())
            }
            (I::StructBufferLoadFormat, &[descriptor, ref place @ .., _]) => {
                let resource = Resource::Texels(self.resource(descriptor)?);
                let place = BaseOffset::new(self.texel_index(place)?, 0, self.bytes(inst.ty));
                Ok(self.fetch(resource, place, Some(Memory::Global)))
            }
            (I::StructBufferStoreFormat, &[data, descriptor, ref place @ .., _]) => {
                let (id, index) = (self.rat_of(descriptor)?, self.texel_index(place)?);
                let mut texel: Sources = self.get(data).into_iter().map(defined).collect();
                texel.resize(4, 0.into());
                self.rat(RatOp::StoreTyped, id, &[index], &texel);
                Ok(Sources::new())
            }
            (_, args) if let Some(atomic) = intrinsic.buffer_atomic() => {
                let (data, rest) = args.split_at(atomic.data_operands());
                let id = self.rat_of(rest[0])?;
                let index = if atomic.indexed {
                    self.texel_index(&rest[1..4])?
                } else {
                    let place = self.raw_place([rest[1], rest[2]], inst.ty);
                    self.word_index(place)
                };
                self.resource_atomic(value, atomic.op, id, &[index], data)
            }
            _ => Err(self.unsupported(format_args!("`{}`", intrinsic.name()))),
        }
    }

    /// `value` is a `ScalarInput`.
    pub(super) fn buffer_length(&mut self, value: Value) -> Result<Sources> {
        if !VertexOp::GetBufferResinfo.exists_on(self.setting.chip) {
            return Err(self.lacks("a query of a buffer's length"));
        }
        let slot = measured_slot(self.function, value)
            .ok_or_else(|| CompileError::internal("an SGPR reached instruction selection"))?;
        let op = Op::Fetch {
            resource: Resource::Length(self.resource_in(slot)?),
            bytes: 4,
            offset: 0,
        };
        Ok(results(self.emit(op, 1, &[0.into()])))
    }

    fn bytes(&self, ty: Type) -> usize {
        self.setting.types.store_size(ty) as usize
    }

    /// A constant is split off only a base that cannot be negative, which would be out of range.
    fn raw_place(&mut self, [offset, scalar_offset]: [Value; 2], ty: Type) -> BaseOffset {
        let (base, _) = split_offset(self.setting.types, self.function, offset);
        let mut place = if base.is_none_or(|it| self.known(it).possible(32) >> 31 == 0) {
            self.place(offset, ty)
        } else {
            BaseOffset::new(self.word(offset), 0, self.bytes(ty))
        };
        if self.function.bits(scalar_offset) != Some(0) {
            place.base = self.alu(AluOp::AddInt, &[place.base, self.word(scalar_offset)]);
        }
        place
    }

    /// `place` is an index and two offsets.
    fn texel_index(&self, place: &[Value]) -> Result<Source> {
        if place[1..]
            .iter()
            .any(|&it| self.function.bits(it) != Some(0))
        {
            return Err(self.unsupported("an offset within a buffer's texel"));
        }
        Ok(self.word(place[0]))
    }
}
