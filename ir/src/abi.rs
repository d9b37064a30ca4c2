//! Where a kernel finds its arguments.

use crate::{Function, Module};

/// The launch convention, which the target triple selects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Abi {
    /// `amdgcn-mesa-mesa3d`.
    Mesa,
    /// `amdgcn-amd-amdhsa`.
    Hsa {
        /// The code object version, such as 5.
        version: u8,
    },
    /// `amdgcn--`.
    Bare,
    /// `r600--`.
    R600,
}

impl Abi {
    /// The target triple that selects it.
    pub fn triple(self) -> &'static str {
        match self {
            Self::Mesa => "amdgcn-mesa-mesa3d",
            Self::Hsa { .. } => "amdgcn-amd-amdhsa",
            Self::Bare => "amdgcn--",
            Self::R600 => "r600--",
        }
    }
}

/// One argument's place among the argument bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Argument {
    /// Bytes from the start.
    pub offset: u64,
    /// Bytes that it takes, padding included.
    pub size: u64,
}

/// The layout of a kernel's argument bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ArgumentLayout {
    /// The place of each parameter. A `byref` parameter is the address of its place.
    pub arguments: Vec<Argument>,
    /// Where the hidden arguments start, which is what `llvm.amdgcn.implicitarg.ptr` points at.
    pub hidden_offset: u64,
    /// The strictest alignment of any argument.
    pub align: u64,
}

impl ArgumentLayout {
    /// Lays out the parameters of `kernel`.
    pub fn of(module: &Module, kernel: &Function) -> Self {
        // Group counts, global sizes and local sizes come first where there is no dispatch packet.
        let (prefix, hidden_align) = match module.abi {
            Abi::Mesa => (0, 4),
            Abi::Hsa { .. } => (0, 8),
            Abi::Bare | Abi::R600 => (36, 4),
        };
        let (mut end, mut align, mut arguments) = (0u64, 1, Vec::new());
        for param in &kernel.params {
            let ty = param.by_ref.unwrap_or(kernel[param.value].ty);
            let own_align = param
                .by_ref
                .and(param.align)
                .unwrap_or(module.types.align(ty));
            let (offset, size) = (end.next_multiple_of(own_align), module.types.size(ty));
            arguments.push(Argument {
                offset: prefix + offset,
                size,
            });
            (end, align) = (offset + size, align.max(own_align));
        }
        Self {
            arguments,
            hidden_offset: prefix + end.next_multiple_of(hidden_align),
            align,
        }
    }
}
