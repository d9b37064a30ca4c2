//! Variables, buffers and textures: where each is found, and loads and stores.

use wavestep_ir::shader::table;
use wavestep_ir::{
    Abi, Access, AddressSpace, Aggregate, AtomicOp, BinaryOp, CastOp, Constant, Global,
    IntPredicate, Intrinsic, Op, Ordering, Scalar, Scope, Type, Value,
};

use super::{Result, Shader, stored_bytes, width};
use crate::{LAUNCH_BLOCK, Stage};

#[derive(Clone, Copy)]
pub struct Pointer {
    /// An address, or a buffer's descriptor.
    root: Value,
    pub offset: u32,
    /// More bytes, where an index is not constant.
    variable: Option<Value>,
    binding: u32,
}

impl Pointer {
    fn new(root: Value) -> Self {
        Self {
            root,
            offset: 0,
            variable: None,
            binding: 0,
        }
    }

    pub fn plus(self, bytes: u32) -> Self {
        Self {
            offset: self.offset.wrapping_add(bytes),
            ..self
        }
    }
}

fn atomic_access(ty: Type) -> Access {
    Access {
        atomic: Some((Ordering::Monotonic, Scope::Agent)),
        ..Access::aligned(stored_bytes(ty))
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

    fn is_descriptor(&self, pointer: Pointer) -> bool {
        self.code.ty(pointer.root).address_space().is_none()
    }

    fn address(&self, pointer: Pointer) -> Result<Value> {
        if self.is_descriptor(pointer) {
            return Err("writing to a buffer in a vertex or fragment shader".into());
        }
        let (code, ty) = (&self.code, self.code.ty(pointer.root));
        // Offsets are unsigned, and `getelementptr` extends their sign.
        let is_wide = ty.address_space() == Some(AddressSpace::GLOBAL);
        let widen = |bytes| {
            code.cast(
                CastOp::ZExt,
                bytes,
                if is_wide { Type::I64 } else { Type::I32 },
            )
        };
        let fixed = (pointer.offset != 0).then(|| code.word(pointer.offset));
        let steps = pointer.variable.map(widen).into_iter().chain(fixed);
        Ok(steps.fold(pointer.root, |base, bytes| {
            code.emit(Op::Offset { stride: 1 }, &[base, bytes], ty)
        }))
    }

    /// Loads `count` neighbouring scalars, at most four.
    pub fn load(&mut self, pointer: Pointer, ty: Type, count: u16) -> Result<Vec<Value>> {
        let bytes = stored_bytes(ty);
        let stored = if ty == Type::BOOL { Type::I32 } else { ty };
        let places = (0..count).map(|at| pointer.plus(u32::from(at) * bytes));
        let values = if !self.is_descriptor(pointer) {
            let load = Op::Load(Access::aligned(bytes.min(4)));
            let one = |place| {
                Ok(self
                    .code
                    .emit(load.clone(), &[self.address(place)?], stored))
            };
            places.map(one).collect::<Result<_>>()?
        } else if bytes == 4 {
            self.load_words(pointer, stored, count)
        } else {
            places
                .map(|place| self.load_from_words(place, ty))
                .collect()
        };
        let truth = |word| self.code.icmp(IntPredicate::Ne, word, self.code.word(0));
        Ok(if ty == Type::BOOL {
            values.into_iter().map(truth).collect()
        } else {
            values
        })
    }

    fn load_words(&mut self, pointer: Pointer, ty: Type, count: u16) -> Vec<Value> {
        let scalar = ty.scalar().filter(|_| count > 1);
        let ty = scalar.map_or(ty, |scalar| Type::Vector(scalar, count));
        let (code, offset) = (&self.code, self.code.word(pointer.offset));
        let load = |offset| {
            code.call(
                Intrinsic::ScalarBufferLoad,
                &[pointer.root, offset, code.word(0)],
                ty,
            )
        };
        code.elements(match pointer.variable {
            Some(variable) => load(code.add(variable, offset)),
            None => *(self.loaded.entry((pointer.root, pointer.offset, ty)))
                .or_insert_with(|| code.at_start(|| load(offset))),
        })
    }

    /// A scalar that is wider or narrower than the words that a descriptor gives.
    fn load_from_words(&mut self, pointer: Pointer, ty: Type) -> Value {
        if width(ty) == 64 {
            let words = [0, 4].map(|at| self.load_words(pointer.plus(at), Type::I32, 1)[0]);
            return self.code.repack(&words, ty)[0];
        }
        let code = &self.code;
        let offset = code.add(
            pointer.variable.unwrap_or(code.word(0)),
            code.word(pointer.offset),
        );
        let [aligned, byte] =
            [!3, 3].map(|mask| code.binary(BinaryOp::And, offset, code.word(mask)));
        let word = code.call(
            Intrinsic::ScalarBufferLoad,
            &[pointer.root, aligned, code.word(0)],
            Type::I32,
        );
        let low = code.binary(BinaryOp::LShr, word, code.mul(byte, code.word(8)));
        code.repack(&[low], ty)[0]
    }

    pub fn store(&self, pointer: Pointer, value: Value) -> Result<()> {
        let (code, ty) = (&self.code, self.code.ty(value));
        let value = if ty == Type::BOOL {
            code.cast(CastOp::ZExt, value, Type::I32)
        } else {
            value
        };
        let store = Op::Store(Access::aligned(stored_bytes(ty).min(4)));
        code.emit(store, &[self.address(pointer)?, value], Type::Void);
        Ok(())
    }

    /// Gives the old value.
    pub fn atomic(&self, op: AtomicOp, pointer: Pointer, operand: Value) -> Result<Value> {
        let ty = self.code.ty(operand);
        Ok((self.code).emit(
            Op::Atomic(op, atomic_access(ty)),
            &[self.address(pointer)?, operand],
            ty,
        ))
    }

    pub fn atomic_load(&mut self, pointer: Pointer, ty: Type) -> Result<Value> {
        if self.is_descriptor(pointer) {
            return Ok(self.load(pointer, ty, 1)?[0]);
        }
        Ok((self.code).emit(Op::Load(atomic_access(ty)), &[self.address(pointer)?], ty))
    }

    /// Gives the old value, and whether it was replaced.
    pub fn compare_exchange(
        &mut self,
        pointer: Pointer,
        expected: Value,
        new: Value,
    ) -> Result<[Value; 2]> {
        let fields = [self.code.ty(new), Type::BOOL];
        let pair = self.module.types.intern(Aggregate::Struct {
            fields: fields.into(),
            packed: false,
        });
        let args = [self.address(pointer)?, expected, new];
        let both = (self.code).emit(Op::CompareExchange(atomic_access(fields[0])), &args, pair);
        Ok([0, 1].map(|at| {
            (self.code).emit(
                Op::ExtractValue([at][..].into()),
                &[both],
                fields[at as usize],
            )
        }))
    }

    pub fn fence(&self) {
        (self.code).emit(Op::Fence(Ordering::AcqRel, Scope::Agent), &[], Type::Void);
    }

    pub fn barrier(&self) {
        let fence =
            |ordering| (self.code).emit(Op::Fence(ordering, Scope::WorkGroup), &[], Type::Void);
        fence(Ordering::Release);
        self.code.call(Intrinsic::Barrier, &[], Type::Void);
        fence(Ordering::Acquire);
    }

    pub fn private_variable(&self, bytes: u32) -> Pointer {
        let alloca = Op::Alloca {
            size: bytes.into(),
            align: 4,
        };
        let (code, ty) = (&self.code, Type::pointer(AddressSpace::PRIVATE));
        Pointer::new(code.at_start(|| code.emit(alloca, &[code.word(1)], ty)))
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
        Pointer::new(root)
    }

    /// Refuses a resource that has no place in a launch or a draw.
    pub fn check_binding(&self, name: &str, set: u32, binding: u32) -> Result<()> {
        let end = if self.stage == Stage::Compute {
            self.interface.bindings
        } else {
            table::PUSH_CONSTANTS
        };
        if set != 0 {
            Err(format!("`{name}` outside descriptor set 0"))
        } else if binding >= end {
            Err(format!("`{name}` beyond binding {}", end.saturating_sub(1)))
        } else {
            Ok(())
        }
    }

    pub fn buffer(&mut self, binding: u32) -> Pointer {
        let root = match self.stage {
            Stage::Compute => self.parameter(binding),
            _ => self.descriptor(table::resource(binding), 4),
        };
        Pointer {
            binding,
            ..Pointer::new(root)
        }
    }

    pub fn push_constants(&mut self) -> Pointer {
        match self.stage {
            Stage::Compute => self.launch_pointer(3 + self.interface.bindings),
            _ => self.buffer(table::PUSH_CONSTANTS),
        }
    }

    /// The words at `offset` in a draw's table.
    pub(super) fn descriptor(&mut self, offset: u32, words: u16) -> Value {
        let (code, ty) = (&self.code, Type::Vector(Scalar::Int(32), words));
        let table = self.parameter(0);
        *self.loaded.entry((table, offset, ty)).or_insert_with(|| {
            code.at_start(|| {
                let address = code.emit(
                    Op::Offset { stride: 1 },
                    &[table, code.word(offset)],
                    code.ty(table),
                );
                code.emit(Op::Load(Access::aligned(16)), &[address], ty)
            })
        })
    }

    /// The word with this number in a kernel's launch block.
    fn launch_pointer(&self, number: u32) -> Pointer {
        let space = match self.module.abi {
            Abi::R600 => AddressSpace::ARGUMENTS,
            _ => AddressSpace::CONSTANT,
        };
        let hidden = (self.code).call(Intrinsic::ImplicitArgPtr, &[], Type::pointer(space));
        Pointer::new(hidden).plus(LAUNCH_BLOCK + 4 * number)
    }

    pub(super) fn launch_word(&mut self, number: u32) -> Result<Value> {
        Ok(self.load(self.launch_pointer(number), Type::I32, 1)?[0])
    }

    /// The elements of `stride` bytes between `pointer` and the end of its buffer.
    pub fn array_length(&mut self, pointer: Pointer, stride: u32) -> Result<Value> {
        let bytes = if self.is_descriptor(pointer) {
            self.code.elements(pointer.root)[2]
        } else {
            self.launch_word(3 + pointer.binding)?
        };
        let code = &self.code;
        let rest = code.apply(Intrinsic::USubSat, &[bytes, code.word(pointer.offset)]);
        Ok(code.binary(BinaryOp::UDiv, rest, code.word(stride.max(1))))
    }

    /// The four channels that an image intrinsic gives for a texture, with the sampler of a binding.
    pub fn texel(
        &mut self,
        intrinsic: Intrinsic,
        numbers: &[Value],
        texture: u32,
        sampler: Option<u32>,
    ) -> Vec<Value> {
        let image = self.descriptor(table::resource(texture), 8);
        let sampler = sampler.map(|it| {
            [
                self.descriptor(table::sampler(it), 4),
                self.code.boolean(false),
            ]
        });
        let code = &self.code;
        let sampler = sampler.as_ref().map_or(&[][..], |it| it);
        let args = [
            &[code.word(0xf)],
            numbers,
            &[image],
            sampler,
            &[code.word(0); 2],
        ]
        .concat();
        code.elements(code.call(intrinsic, &args, Type::Vector(Scalar::Float, 4)))
    }

    /// A level's width and height, 1, and the number of levels.
    pub fn texture_size(&mut self, texture: u32, level: Value) -> Vec<Value> {
        let facts = self.texel(Intrinsic::ImageSize, &[level], texture, None);
        facts
            .iter()
            .map(|&it| self.code.bitcast(it, Type::I32))
            .collect()
    }
}
