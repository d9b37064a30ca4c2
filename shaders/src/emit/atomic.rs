//! Atomics, fences and barriers.

use wavestep_ir::{
    Access, Aggregate, AtomicOp, BufferAtomic, IntPredicate, Intrinsic as I, Op, Ordering, Scope,
    Type, Value,
};

use super::memory::Base;
use super::slots::Usage;
use super::{Pointer, Result, Shader, is_float, stored_bytes, width};
use crate::Stage;

/// What an atomic does, and its operand.
#[derive(Clone, Copy)]
pub enum Update {
    Apply(AtomicOp, Value),
    CompareExchange { expected: Value, new: Value },
}

fn atomic_access(ty: Type) -> Access {
    Access {
        atomic: Some((Ordering::Monotonic, Scope::Agent)),
        ..Access::aligned(stored_bytes(ty))
    }
}

impl Shader<'_> {
    /// Gives the old value.
    pub fn atomic(&mut self, pointer: Pointer, update: Update) -> Result<Value> {
        let old = self.through(pointer, Usage::Write, |shader, base| {
            Ok(vec![match base {
                Base::Address(root) => shader.atomic_at(shader.address(root, pointer), update),
                Base::Descriptor { words, .. } => {
                    shader.buffer_atomic(words, shader.byte_offset(pointer), false, update)?
                }
            }])
        });
        Ok(old?[0])
    }

    fn atomic_at(&mut self, address: Value, update: Update) -> Value {
        let code = &self.code;
        match update {
            Update::Apply(op, operand) => {
                let ty = code.ty(operand);
                code.emit(Op::Atomic(op, atomic_access(ty)), &[address, operand], ty)
            }
            Update::CompareExchange { expected, new } => {
                let ty = code.ty(new);
                let pair = self.module.types.intern(Aggregate::Struct {
                    fields: [ty, Type::BOOL].into(),
                    packed: false,
                });
                let op = Op::CompareExchange(atomic_access(ty));
                let both = code.emit(op, &[address, expected, new], pair);
                code.emit(Op::ExtractValue([0][..].into()), &[both], ty)
            }
        }
    }

    /// `place` is a texel's index if the buffer is `indexed`, and else an offset in bytes.
    pub(super) fn buffer_atomic(
        &self,
        descriptor: Value,
        place: Value,
        indexed: bool,
        update: Update,
    ) -> Result<Value> {
        let code = &self.code;
        let zeros = vec![code.word(0); 2 + usize::from(indexed)];
        self.update_integer(update, |op, data| {
            let wanted = Some(BufferAtomic { op, indexed });
            let intrinsic = I::ALL.iter().find(|it| it.buffer_atomic() == wanted);
            let args = [data, &[descriptor, place], &zeros].concat();
            Ok(code.apply(*intrinsic.ok_or("this atomic on a buffer")?, &args))
        })
    }

    /// An update by way of `atomic`, which has only those of integers. Its `None` is a
    /// compare-and-swap, whose new value comes before the expected one.
    pub(super) fn update_integer(
        &self,
        update: Update,
        atomic: impl Fn(Option<AtomicOp>, &[Value]) -> Result<Value>,
    ) -> Result<Value> {
        let code = &self.code;
        let (op, operand) = match update {
            Update::Apply(op, operand) => (op, operand),
            Update::CompareExchange { expected, new } => return atomic(None, &[new, expected]),
        };
        let ty = code.ty(operand);
        let bits = Type::int(width(ty) as u8);
        if !is_float(ty) || op == AtomicOp::Xchg {
            return Ok(code.bitcast(atomic(Some(op), &[code.bitcast(operand, bits)])?, ty));
        }
        let old = code.repeat(&[code.bits(bits, 0)], |guess| {
            let old = code.bitcast(guess[0], ty);
            let new = match op {
                AtomicOp::FMin => code.apply(I::MinNum, &[old, operand]),
                AtomicOp::FMax => code.apply(I::MaxNum, &[old, operand]),
                AtomicOp::FSub => code.sub(old, operand),
                _ => code.add(old, operand),
            };
            let found = atomic(None, &[code.bitcast(new, bits), guess[0]])?;
            let mut again = code.icmp(IntPredicate::Ne, found, guess[0]);
            // A helper's exchange never happens, and gives any value.
            if self.stage == Stage::Fragment {
                again = code.select(self.is_live(), again, code.boolean(false));
            }
            Ok((vec![found], again))
        });
        Ok(code.bitcast(old?[0], ty))
    }

    pub fn atomic_load(&mut self, pointer: Pointer, ty: Type) -> Result<Value> {
        let value = self.through(pointer, Usage::Read, |shader, base| {
            let code = &shader.code;
            Ok(match base {
                Base::Address(root) => {
                    let address = shader.address(root, pointer);
                    vec![code.emit(Op::Load(atomic_access(ty)), &[address], ty)]
                }
                // No load of a buffer is atomic, so a compiler could take it out of a loop.
                Base::Descriptor {
                    words,
                    is_written: true,
                } => {
                    let offset = shader.byte_offset(pointer);
                    let old = shader.buffer_atomic(words, offset, false, shader.no_change(ty))?;
                    vec![code.bitcast(old, ty)]
                }
                Base::Descriptor { .. } => shader.load_from(base, pointer, ty, 1),
            })
        });
        Ok(value?[0])
    }

    /// An update that only gives the bits of a `ty`.
    pub fn no_change(&self, ty: Type) -> Update {
        Update::Apply(AtomicOp::Or, self.code.bits(Type::int(width(ty) as u8), 0))
    }

    pub fn fence(&self) {
        (self.code).emit(Op::Fence(Ordering::AcqRel, Scope::Agent), &[], Type::Void);
    }

    pub fn barrier(&self) {
        let fence =
            |ordering| (self.code).emit(Op::Fence(ordering, Scope::WorkGroup), &[], Type::Void);
        fence(Ordering::Release);
        self.code.call(I::Barrier, &[], Type::Void);
        fence(Ordering::Acquire);
    }
}
