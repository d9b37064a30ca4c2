//! The instructions that allocate, access or order memory.

use super::lexer::unescape;
use super::{Parser, Problem, Result};
use crate::{Access, AddressSpace, Aggregate, AtomicOp, CastOp, Op, Ordering, Scope, Type, Value};

impl Parser<'_> {
    pub(super) fn alloca(&mut self) -> Result<Value> {
        let ty = self.value_type()?;
        let (size, mut align) = (self.module.types.size(ty), self.module.types.align(ty));
        let (mut count, mut space) = (self.body.integer(32, 1), AddressSpace::FLAT);
        while self.cursor.more() {
            if self.cursor.eat_text("align") {
                align = self.alignment()?.into();
            } else if let Some(given) = self.address_space()? {
                space = given;
            } else {
                count = self.typed_operand()?;
            }
        }
        let private = Type::pointer(AddressSpace::PRIVATE);
        let slot = self
            .body
            .emit(Op::Alloca { size, align }, &[count], private);
        Ok(match space {
            AddressSpace::PRIVATE => slot,
            _ => self.body.emit(
                Op::Cast(CastOp::AddrSpaceCast),
                &[slot],
                Type::pointer(space),
            ),
        })
    }

    pub(super) fn synchronization(&mut self) -> Result<(Ordering, Scope)> {
        let mut scope = Scope::System;
        if self.cursor.eat_text("syncscope") {
            self.cursor.expect("(")?;
            let name = unescape(self.cursor.string()?);
            let mut scopes = Scope::ALL.iter().copied();
            // A suffix `one-as` only weakens a scope, and the widest is right for any other.
            scope = scopes
                .find(|scope| name.starts_with(scope.keyword().as_bytes()))
                .unwrap_or(scope);
            self.cursor.expect(")")?;
        }
        Ok((
            self.cursor.keyword(Ordering::from_keyword, "an ordering")?,
            scope,
        ))
    }

    /// Reads what follows the operands of an access to a value of type `ty`.
    fn access(&mut self, ty: Type, volatile: bool, atomic: bool) -> Result<Access> {
        let atomic = atomic.then(|| self.synchronization()).transpose()?;
        let mut access = Access {
            align: self.module.types.align(ty) as u32,
            volatile,
            atomic,
        };
        if let Some((success, _)) = &mut access.atomic {
            access.align = self.module.types.store_size(ty).next_power_of_two().min(16) as u32;
            if let Some(failure) = Ordering::from_keyword(self.cursor.text) {
                self.cursor.advance();
                *success = match (*success, failure) {
                    (_, Ordering::SeqCst) | (Ordering::Monotonic, _) => failure,
                    (Ordering::Release, Ordering::Acquire) => Ordering::AcqRel,
                    (success, _) => success,
                };
            }
        }
        if self.cursor.more() {
            self.cursor.expect("align")?;
            access.align = self.alignment()?;
        }
        Ok(access)
    }

    pub(super) fn memory(&mut self, opcode: &str) -> Result<Value> {
        let atomic = self.cursor.eat_text("atomic");
        self.cursor.eat_text("weak");
        let volatile = self.cursor.eat_text("volatile");
        Ok(match opcode {
            "load" => {
                let (ty, pointer) = (self.value_type()?, self.next_operand()?);
                let access = self.access(ty, volatile, atomic)?;
                (self.load_constant_buffer(pointer, ty))
                    .unwrap_or_else(|| self.body.emit(Op::Load(access), &[pointer], ty))
            }
            "store" => {
                let (value, pointer) = (self.typed_operand()?, self.next_operand()?);
                let access = self.access(self.body.ty(value), volatile, atomic)?;
                self.body
                    .emit(Op::Store(access), &[pointer, value], Type::Void)
            }
            "atomicrmw" => {
                if let name @ ("fmaximum" | "fminimum") = self.cursor.text {
                    let feature = format!("`atomicrmw {name}`");
                    return Err(Problem::unsupported(self.cursor.span(), feature));
                }
                let op = self
                    .cursor
                    .keyword(AtomicOp::from_keyword, "an atomic operation")?;
                let args = [self.typed_operand()?, self.next_operand()?];
                let ty = self.body.ty(args[1]);
                let access = self.access(ty, volatile, true)?;
                self.body.emit(Op::Atomic(op, access), &args, ty)
            }
            _ => {
                let args = [
                    self.typed_operand()?,
                    self.next_operand()?,
                    self.next_operand()?,
                ];
                let old = self.body.ty(args[1]);
                let access = self.access(old, volatile, true)?;
                let fields = vec![old, Type::BOOL];
                let ty = self.intern(Aggregate::Struct {
                    fields,
                    packed: false,
                })?;
                self.body.emit(Op::CompareExchange(access), &args, ty)
            }
        })
    }
}
