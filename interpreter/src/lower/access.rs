//! The steps for parameters, variables, loads and stores.

use super::{Lowering, Scalars};
use crate::lane::{Kind, aperture};
use crate::memory::Direction;
use crate::memory::atomics::Update;
use crate::program::{Action, Basis, Bounds, Object, Operand, Root, Transfer};
use crate::register::Datum;
use wavestep_ir::{
    Abi, AddressSpace, ArgumentLayout, AtomicOp, Constant, FunctionId, Inst, Op, Scalar, Type,
    Value,
};

impl Transfer {
    /// An access to one byte, of which nothing more is known.
    pub(super) fn plain(space: AddressSpace) -> Self {
        Self {
            space,
            offset: 0,
            width: 8,
            align: 1,
            object: None,
            basis: None,
            points_into: None,
            range_checked: false,
            is_volatile: false,
            is_in_image: false,
        }
    }

    /// The same access, to a scalar of this type.
    pub(super) fn of(self, kind: Kind) -> Self {
        let points_into = match kind.scalar {
            Scalar::Pointer(space) => Some(space),
            _ => None,
        };
        Self {
            width: kind.width,
            points_into,
            ..self
        }
    }
}

impl Lowering<'_> {
    /// Gives each parameter its scalars, with steps that open the function where it needs any.
    pub(super) fn parameters(&mut self, id: FunctionId) {
        let (function, types) = (self.function, &self.module.types);
        if self.is_kernel && function.convention.is_shader() {
            return self.shader_parameters();
        }
        let mut slots = self.program.routines[id]
            .params
            .clone()
            .into_iter()
            .map(Operand::Slot);
        let layout = ArgumentLayout::of(self.module, function);
        for (param, argument) in function.params.iter().zip(layout.arguments) {
            let ty = function[param.value].ty;
            let mut scalars: Scalars = slots.by_ref().take(self.kinds(ty).len()).collect();
            if self.is_kernel {
                let address = self.number(self.dispatch.kernarg.wrapping_add(argument.offset));
                scalars = match param.by_ref {
                    Some(_) => [address].into_iter().collect(),
                    None => self.load(Transfer::plain(AddressSpace::CONSTANT), address, ty),
                };
                if ty == Type::pointer(AddressSpace::GLOBAL) && param.by_ref.is_none() {
                    self.note_object(param.value, AddressSpace::GLOBAL, scalars[0], None);
                }
            } else if let (Some(pointee), Some(from)) = (param.by_value, ty.address_space()) {
                let (size, one) = (types.size(pointee), self.number(1u8));
                let align = param.align.unwrap_or(types.align(pointee));
                let copy = self.alloca(param.value, size, align, (one, Some(1)));
                let length = self.number(size);
                let to = Transfer {
                    object: self.objects[param.value],
                    ..Transfer::plain(AddressSpace::PRIVATE)
                };
                self.perform(Action::CopyBytes { to, from }, &[copy, scalars[0], length]);
                let private = self.kind(Type::pointer(AddressSpace::PRIVATE));
                scalars[0] = match from {
                    AddressSpace::PRIVATE => copy,
                    _ => self.compute(
                        Op::Cast(wavestep_ir::CastOp::AddrSpaceCast),
                        &[(copy, private)],
                        self.kind(ty),
                    ),
                };
            }
            self.values[param.value] = scalars;
        }
    }

    /// Notes that `start`, which the last step made, points at an object of its own.
    fn note_object(&mut self, root: Value, space: AddressSpace, start: Operand, size: Option<u64>) {
        self.objects[root] = Some(Object { space, start, size });
        if let Some(step) = self.steps.last_mut() {
            step.escapes = true;
        }
    }

    /// Makes a variable of `count` elements. That number comes with its value, if it is constant.
    pub(super) fn alloca(
        &mut self,
        value: Value,
        size: u64,
        align: u64,
        (count, constant): (Operand, Option<u128>),
    ) -> Operand {
        let start = self.produce(Action::Alloca { size, align }, &[count]);
        let bytes = constant.map(|count| size.saturating_mul(count as u64));
        self.note_object(value, AddressSpace::PRIVATE, start, bytes);
        start
    }

    pub(super) fn object(&mut self, root: Root) -> Option<Object> {
        let id = match root {
            Root::Value(value) => return self.objects[value],
            Root::Global(id) => id,
        };
        let (module, global) = (self.module, &self.module.globals[id]);
        let pointer = Scalar::Pointer(global.space);
        let start = self
            .placement
            .datum(module, &Constant::Address(id, 0), pointer);
        Some(Object {
            space: global.space,
            start: self.literal(start.ok()?),
            // The launch decides the size of an array that is declared empty.
            size: Some(module.types.size(global.ty)).filter(|&size| size > 0),
        })
    }

    /// Checks that `length` bytes stay within the variable that `pointer` is derived from.
    ///
    /// Memory itself cannot tell an overrun that lands in a neighbour.
    pub(super) fn check_bounds(&mut self, pointer: Value, length: Operand, direction: Direction) {
        let Some(variable) = self.provenance.root(pointer) else {
            return;
        };
        let Some(Object {
            space,
            start,
            size: Some(size),
        }) = self.object(variable)
        else {
            return;
        };
        let is_cast = self.function[pointer].ty != Type::pointer(space);
        let bounds = Bounds {
            variable,
            size,
            aperture: aperture(space).filter(|_| is_cast).unwrap_or(0),
            direction,
        };
        let pointer = self.scalar(pointer);
        self.perform(Action::CheckBounds(bounds), &[pointer, start, length]);
    }

    /// [`Self::check_bounds`] for a value of type `ty`.
    pub(super) fn check_access(&mut self, pointer: Value, ty: Type, direction: Direction) {
        let length = self.module.types.store_size(ty);
        if self.objects[pointer].is_none_or(|it| it.size.is_some_and(|size| size < length)) {
            let length = self.number(length);
            self.check_bounds(pointer, length, direction);
        }
    }

    /// An access to one byte behind `pointer`.
    pub(super) fn transfer(&mut self, pointer: Value, align: u32) -> Transfer {
        let space = self.function[pointer]
            .ty
            .address_space()
            .unwrap_or(AddressSpace::FLAT);
        let root = self.provenance.root(pointer);
        // These conventions put 36 bytes before the arguments, whatever alignment the IR claims.
        let is_shifted = matches!(self.module.abi, Abi::Bare | Abi::R600)
            && self
                .function
                .params
                .iter()
                .any(|it| it.by_ref.is_some() && root == Some(Root::Value(it.value)));
        let mut noalias = self
            .function
            .params
            .iter()
            .filter(|it| it.no_alias)
            .peekable();
        let basis = root.filter(|_| noalias.peek().is_some()).map(|root| Basis {
            root,
            is_noalias: noalias.any(|it| root == Root::Value(it.value)),
        });
        Transfer {
            basis,
            align: if is_shifted { align.min(4) } else { align },
            object: root.and_then(|root| self.object(root)),
            ..Transfer::plain(space)
        }
    }

    /// The width of the accesses that cover a scalar or vector, of which the last may be narrower,
    /// and those accesses. Elements that are not whole bytes are packed.
    fn pieces(&self, transfer: Transfer, ty: Type, at: u64) -> (u32, Vec<Transfer>) {
        let (element, is_vector) = (self.kind(ty), matches!(ty, Type::Vector(..)));
        let bits = element.width * ty.elements() as u32;
        let kind = if is_vector && !element.width.is_multiple_of(8) {
            Kind::int(8)
        } else {
            element
        };
        let piece = |start: u32| Transfer {
            offset: at + u64::from(start / 8),
            width: kind.width.min(bits - start),
            ..transfer.of(kind)
        };
        (
            kind.width,
            (0..bits).step_by(kind.width as usize).map(piece).collect(),
        )
    }

    fn load(&mut self, transfer: Transfer, pointer: Operand, ty: Type) -> Scalars {
        let mut scalars = Scalars::new();
        for (ty, at) in self.leaves(ty) {
            let (width, pieces) = self.pieces(transfer, ty, at);
            let load = |piece| self.produce(Action::Load(piece), &[pointer]);
            let pieces: Scalars = pieces.into_iter().map(load).collect();
            scalars.extend(self.repack(&pieces, width, self.kind(ty).width, ty.elements()));
        }
        scalars
    }

    fn store(&mut self, transfer: Transfer, pointer: Operand, ty: Type, mut scalars: &[Operand]) {
        if let Type::Aggregate(_) = ty {
            // This leaves the padding undef.
            let undef = self.literal(Datum {
                undef: u8::MAX.into(),
                ..Datum::default()
            });
            let length = self.number(self.module.types.store_size(ty));
            self.perform(Action::FillBytes(transfer), &[pointer, undef, length]);
        }
        for (ty, at) in self.leaves(ty) {
            let (width, pieces) = self.pieces(transfer, ty, at);
            let elements = scalars.split_off(..ty.elements()).unwrap_or_default();
            let values = self.repack(elements, self.kind(ty).width, width, pieces.len());
            for (piece, value) in pieces.into_iter().zip(values) {
                self.perform(Action::Store(piece), &[pointer, value]);
            }
        }
    }

    /// A load, a store or an `atomicrmw`.
    pub(super) fn access(&mut self, inst: &Inst) -> Scalars {
        let access = inst.op.access().unwrap_or(wavestep_ir::Access::aligned(1));
        let transfer = Transfer {
            is_volatile: access.volatile,
            ..self.transfer(inst.args[0], access.align)
        };
        let pointer = self.scalar(inst.args[0]);
        let (ty, values) = match inst.args.get(1) {
            Some(&value) => (self.function[value].ty, self.scalars(value)),
            None => (inst.ty, Scalars::new()),
        };
        let direction = match inst.op {
            Op::Load(_) => Direction::Load,
            _ => Direction::Store,
        };
        self.check_access(inst.args[0], ty, direction);
        let is_atomic = access.atomic.is_some() && matches!(ty, Type::Scalar(_));
        let update = match inst.op {
            Op::Atomic(op, _) => Update::Modify(op),
            Op::Load(_) if is_atomic => Update::Load,
            Op::Load(_) => return self.load(transfer, pointer, ty),
            _ if is_atomic => Update::Modify(AtomicOp::Xchg),
            _ => {
                self.store(transfer, pointer, ty, &values);
                return Scalars::new();
            }
        };
        let (kind, pieces) = (self.kind(ty), self.pieces(transfer, ty, 0).1);
        let each = |(index, piece)| {
            let args: Scalars = [pointer]
                .into_iter()
                .chain(values.get(index).copied())
                .collect();
            self.produce(Action::Atomic(piece, update, kind, self.environment), &args)
        };
        pieces.into_iter().enumerate().map(each).collect()
    }
}
