//! Variables and buffers: where each is found, and loads and stores.

use wavestep_ir::shader::table;
use wavestep_ir::{
    Abi, Access, AddressSpace, Aggregate, BinaryOp, CastOp, Constant, Global, IntPredicate,
    Intrinsic, Op, Type, Value,
};

use super::slots::{Handle, Usage};
use super::{Result, Shader, stored_bytes, width};
use crate::{Binding, LAUNCH_BLOCK, Stage};

#[derive(Clone, Copy, PartialEq)]
enum Root {
    Address(Value),
    /// One of the driver's own buffers.
    Slot(u32),
    Resource(Handle),
}

/// A root, once any element of an array is chosen.
#[derive(Clone, Copy)]
pub(super) enum Base {
    Address(Value),
    Descriptor { words: Value, is_written: bool },
}

#[derive(Clone, Copy)]
pub struct Pointer {
    root: Root,
    offset: u32,
    /// More bytes, where an index is not constant.
    variable: Option<Value>,
}

impl Pointer {
    fn new(root: Root) -> Self {
        Self {
            root,
            offset: 0,
            variable: None,
        }
    }

    pub fn to_buffer(buffer: Handle) -> Self {
        Self::new(Root::Resource(buffer))
    }

    /// The word with this number in [`table::DRAW_PARAMETERS`].
    pub(super) fn to_draw_parameter(number: u32) -> Self {
        Self::new(Root::Slot(table::DRAW_PARAMETERS)).plus(4 * number)
    }

    pub fn plus(self, bytes: u32) -> Self {
        Self {
            offset: self.offset.wrapping_add(bytes),
            ..self
        }
    }

    pub fn is_within(self, variable: Self) -> bool {
        self.root == variable.root
    }

    /// The same place in another variable.
    pub fn moved_to(self, variable: Self) -> Self {
        Self {
            root: variable.root,
            ..self
        }
    }
}

impl Shader<'_> {
    /// `pointer`, moved on by an `index` of 32 bits times `stride`.
    pub fn index(&self, pointer: Pointer, index: Value, stride: u32) -> Pointer {
        if let Some(index) = self.code.bits_of(index) {
            return pointer.plus(index.wrapping_mul(stride));
        }
        let step = self.code.mul(index, self.code.word(stride));
        let variable = (pointer.variable).map_or(step, |so_far| self.code.add(so_far, step));
        Pointer {
            variable: Some(variable),
            ..pointer
        }
    }

    /// Has `access` happen to the memory that `pointer` is in.
    pub(super) fn through(
        &mut self,
        pointer: Pointer,
        usage: Usage,
        mut access: impl FnMut(&mut Self, Base) -> Result<Vec<Value>>,
    ) -> Result<Vec<Value>> {
        let in_table = |shader: &mut Self, slot, is_written| Base::Descriptor {
            words: shader.descriptor(table::resource(slot), 4),
            is_written,
        };
        match pointer.root {
            Root::Address(root) => access(self, Base::Address(root)),
            Root::Slot(_) if usage == Usage::Write => Err("writing to push constants".into()),
            Root::Slot(slot) => {
                let base = in_table(self, slot, false);
                access(self, base)
            }
            Root::Resource(buffer) => self.access(buffer, usage, |shader, binding| {
                let is_written = shader.plan.written.contains(&binding);
                let base = match shader.argument(binding) {
                    Some(root) => Base::Address(root),
                    None => in_table(shader, shader.slot(binding), is_written),
                };
                access(shader, base)
            }),
        }
    }

    pub(super) fn address(&self, root: Value, pointer: Pointer) -> Value {
        let (code, ty) = (&self.code, self.code.ty(root));
        // Offsets are unsigned, and `getelementptr` extends their sign.
        let is_wide = ty.address_space() == Some(AddressSpace::GLOBAL);
        let index = if is_wide { Type::I64 } else { Type::I32 };
        let variable = pointer
            .variable
            .map(|it| code.cast(CastOp::ZExt, it, index));
        let fixed = (pointer.offset != 0).then(|| code.word(pointer.offset));
        variable.into_iter().chain(fixed).fold(root, |base, bytes| {
            code.emit(Op::Offset { stride: 1 }, &[base, bytes], ty)
        })
    }

    pub(super) fn byte_offset(&self, pointer: Pointer) -> Value {
        let fixed = self.code.word(pointer.offset);
        pointer
            .variable
            .map_or(fixed, |it| self.code.add(it, fixed))
    }

    /// Loads `count` neighbouring scalars, at most four.
    pub fn load(&mut self, pointer: Pointer, ty: Type, count: u16) -> Result<Vec<Value>> {
        let stored = if ty == Type::BOOL { Type::I32 } else { ty };
        let values = self.through(pointer, Usage::Read, |shader, base| {
            Ok(shader.load_from(base, pointer, stored, count))
        })?;
        let truth = |word| self.code.icmp(IntPredicate::Ne, word, self.code.word(0));
        Ok(if ty == Type::BOOL {
            values.into_iter().map(truth).collect()
        } else {
            values
        })
    }

    pub(super) fn load_from(
        &mut self,
        base: Base,
        pointer: Pointer,
        ty: Type,
        count: u16,
    ) -> Vec<Value> {
        let bytes = stored_bytes(ty);
        let places = (0..count).map(|at| pointer.plus(u32::from(at) * bytes));
        let (descriptor, is_written) = match base {
            Base::Descriptor { words, is_written } => (words, is_written),
            Base::Address(root) => {
                let load = Op::Load(Access::aligned(bytes.min(4)));
                let one = |place| (self.code).emit(load.clone(), &[self.address(root, place)], ty);
                return places.map(one).collect();
            }
        };
        if bytes == 4 {
            let scalar = ty.scalar().filter(|_| count > 1);
            let ty = scalar.map_or(ty, |scalar| Type::Vector(scalar, count));
            let words = self.load_words(descriptor, is_written, pointer, ty);
            return self.code.elements(words);
        }
        // A descriptor gives only whole words.
        let one = |place: Pointer| {
            if width(ty) == 64 {
                let words = [0, 4]
                    .map(|at| self.load_words(descriptor, is_written, place.plus(at), Type::I32));
                return self.code.repack(&words, ty)[0];
            }
            let (code, offset) = (&self.code, self.byte_offset(place));
            let [aligned, byte] =
                [!3, 3].map(|mask| code.binary(BinaryOp::And, offset, code.word(mask)));
            let shift = code.mul(byte, code.word(8));
            let place = Pointer {
                offset: 0,
                variable: Some(aligned),
                ..place
            };
            let word = self.load_words(descriptor, is_written, place, Type::I32);
            self.code
                .repack(&[self.code.binary(BinaryOp::LShr, word, shift)], ty)[0]
        };
        places.map(one).collect()
    }

    fn load_words(
        &mut self,
        descriptor: Value,
        is_written: bool,
        pointer: Pointer,
        ty: Type,
    ) -> Value {
        let (code, offset) = (&self.code, self.byte_offset(pointer));
        let zero = code.word(0);
        let load = || code.call(Intrinsic::ScalarBufferLoad, &[descriptor, offset, zero], ty);
        if is_written {
            code.call(
                Intrinsic::RawBufferLoad,
                &[descriptor, offset, zero, zero],
                ty,
            )
        } else if pointer.variable.is_some() {
            load()
        } else {
            let known = self.loaded.entry((descriptor, pointer.offset, ty));
            *known.or_insert_with(|| code.at_start(load))
        }
    }

    pub fn store(&mut self, pointer: Pointer, mut value: Value) -> Result<()> {
        if self.code.ty(value) == Type::BOOL {
            value = self.code.cast(CastOp::ZExt, value, Type::I32);
        }
        let bytes = stored_bytes(self.code.ty(value)).min(4);
        self.through(pointer, Usage::Write, |shader, base| {
            let code = &shader.code;
            match base {
                Base::Address(root) => {
                    let args = [shader.address(root, pointer), value];
                    code.emit(Op::Store(Access::aligned(bytes)), &args, Type::Void);
                }
                Base::Descriptor { words, .. } => {
                    let parts = code.repack(&[value], Type::int(8 * bytes as u8));
                    for (at, part) in (0..).zip(parts) {
                        let offset = shader.byte_offset(pointer.plus(4 * at));
                        let args = [part, words, offset, code.word(0), code.word(0)];
                        code.call(Intrinsic::RawBufferStore, &args, Type::Void);
                    }
                }
            }
            Ok(Vec::new())
        })?;
        Ok(())
    }

    pub fn private_variable(&self, bytes: u32) -> Pointer {
        let alloca = Op::Alloca {
            size: bytes.into(),
            align: 4,
        };
        let (code, ty) = (&self.code, Type::pointer(AddressSpace::PRIVATE));
        let root = code.at_start(|| code.emit(alloca, &[code.word(1)], ty));
        Pointer::new(Root::Address(root))
    }

    /// A variable of the work-group. One that `is_cleared` starts as zeros.
    pub fn shared_variable(&mut self, name: &str, words: u32, is_cleared: bool) -> Pointer {
        let space = AddressSpace::LOCAL;
        let id = self.module.globals.push(Global {
            name: format!(
                "{}.{name}.{}",
                self.code.function.borrow().name,
                self.module.globals.len()
            ),
            ty: (self.module.types).intern(Aggregate::Array(Type::I32, words.into())),
            space,
            align: 16,
            constant: false,
            initializer: Some(Constant::Undef),
        });
        let root = (self.code.function.borrow_mut())
            .constant(Type::pointer(space), Constant::Address(id, 0));
        if is_cleared {
            self.clear_shared(root, words);
        }
        Pointer::new(Root::Address(root))
    }

    pub fn push_constants(&self) -> Pointer {
        match self.stage {
            Stage::Compute => self.launch_pointer(3 + self.interface.bindings),
            _ => Pointer::new(Root::Slot(table::PUSH_CONSTANTS)),
        }
    }

    /// The word with this number in a kernel's launch block.
    fn launch_pointer(&self, number: u32) -> Pointer {
        let space = match self.module.abi {
            Abi::R600 => AddressSpace::ARGUMENTS,
            _ => AddressSpace::CONSTANT,
        };
        let hidden = (self.code).call(Intrinsic::ImplicitArgPtr, &[], Type::pointer(space));
        Pointer::new(Root::Address(hidden)).plus(LAUNCH_BLOCK + 4 * number)
    }

    pub(super) fn launch_word(&mut self, number: u32) -> Result<Value> {
        Ok(self.load(self.launch_pointer(number), Type::I32, 1)?[0])
    }

    /// The elements of `stride` bytes between `pointer` and the end of its buffer.
    pub fn array_length(&mut self, pointer: Pointer, stride: u32) -> Result<Value> {
        let Root::Resource(buffer) = pointer.root else {
            return Err("an array with no length outside a buffer".into());
        };
        let bytes = self.access(buffer, Usage::Read, |shader, binding| {
            Ok(vec![match shader.argument(binding) {
                Some(_) => shader.launch_word(3 + binding.number)?,
                None => shader.records(binding),
            }])
        })?;
        let code = &self.code;
        let rest = code.apply(Intrinsic::USubSat, &[bytes[0], code.word(pointer.offset)]);
        Ok(code.binary(BinaryOp::UDiv, rest, code.word(stride.max(1))))
    }

    /// The bytes in a buffer of the table, or the texels.
    pub(super) fn records(&mut self, binding: Binding) -> Value {
        let descriptor = self.descriptor(table::resource(self.slot(binding)), 4);
        self.code.elements(descriptor)[2]
    }
}
