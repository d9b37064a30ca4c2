//! A whole program.

use cranelift_entity::{PrimaryMap, entity_impl};

use crate::{Abi, AddressSpace, CallingConvention, Constant, Function, Intrinsic, Op, Type, Types};

/// Names a [`Function`] of a module.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FunctionId(u32);
entity_impl!(FunctionId, "function");

/// Names a [`Global`] of a module.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct GlobalId(u32);
entity_impl!(GlobalId, "global");

/// A variable or constant outside any function.
#[derive(Clone, Debug)]
pub struct Global {
    /// Its name, without `@`.
    pub name: String,
    /// The type of its contents.
    pub ty: Type,
    /// Where it lives.
    pub space: AddressSpace,
    /// Its alignment in bytes.
    pub align: u64,
    /// Whether it is never written.
    pub constant: bool,
    /// Its first contents, or `None` where it is only declared.
    pub initializer: Option<Constant>,
}

/// Functions and globals, with the types that they use.
#[derive(Clone, Debug)]
pub struct Module {
    /// How its kernels are launched.
    pub abi: Abi,
    /// Whether a `target triple` in its text chose that.
    pub states_triple: bool,
    /// Its aggregate types and data layout.
    pub types: Types,
    /// Its globals.
    pub globals: PrimaryMap<GlobalId, Global>,
    /// Its functions. Intrinsics that [`crate::Intrinsic`] lists are not among them.
    pub functions: PrimaryMap<FunctionId, Function>,
}

impl Module {
    /// An empty module, with the data layout of `abi`.
    pub fn new(abi: Abi) -> Self {
        Self {
            abi,
            states_triple: false,
            types: Types::new(crate::reader::data_layout(abi)),
            globals: PrimaryMap::new(),
            functions: PrimaryMap::new(),
        }
    }

    /// Whether the uncovered pixels of a quad must run too.
    pub fn reads_quads(&self) -> bool {
        let mut insts = self.functions.values().flat_map(|it| it.values.values());
        insts.any(
            |inst| matches!(inst.op, Op::Intrinsic(it) if it.reads_quad() || it == Intrinsic::Wqm),
        )
    }

    /// The kernels and shaders that it defines.
    pub fn kernels(&self) -> impl Iterator<Item = (FunctionId, &Function)> {
        let is_kernel = |function: &Function| {
            function.convention != CallingConvention::Callable && !function.is_declaration()
        };
        self.functions
            .iter()
            .filter(move |(_, function)| is_kernel(function))
    }
}
