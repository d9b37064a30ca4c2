//! Types, variables, and the text of a program.

use std::collections::BTreeSet;
use std::fmt;

use fastrand::Rng;

use crate::Chip;

#[derive(Clone, Copy, PartialEq)]
pub struct Type {
    pub is_float: bool,
    pub bits: u32,
    /// 1 for a scalar.
    pub length: u32,
}

pub const I32: Type = Type::int(32);
pub const F32: Type = Type {
    is_float: true,
    ..I32
};
pub const BOOL: Type = Type::int(1);

impl Type {
    pub const fn int(bits: u32) -> Self {
        Self {
            is_float: false,
            bits,
            length: 1,
        }
    }

    pub fn element(self) -> Self {
        Self { length: 1, ..self }
    }

    /// As many integers of this width.
    pub fn ints(self, bits: u32) -> Self {
        Self {
            is_float: false,
            bits,
            ..self
        }
    }

    pub fn bytes(self) -> u32 {
        (self.bits * self.length).div_ceil(8)
    }

    /// How it is spelled in an intrinsic's name.
    pub fn suffix(self) -> String {
        let vector = if self.length > 1 {
            format!("v{}", self.length)
        } else {
            String::new()
        };
        format!(
            "{vector}{}{}",
            if self.is_float { 'f' } else { 'i' },
            self.bits
        )
    }

    /// The constant with these bits in each element.
    pub fn splat(self, bits: u128) -> String {
        let bits = bits & (u128::MAX >> (128 - self.bits));
        let scalar = match (self.is_float, self.bits) {
            (false, _) => bits.to_string(),
            (true, 16) => format!("0xH{bits:04X}"),
            (true, 32) => format!(
                "0x{:016X}",
                f64::from(f32::from_bits(bits as u32)).to_bits()
            ),
            (true, _) => format!("0x{bits:016X}"),
        };
        if self.length == 1 {
            scalar
        } else {
            format!(
                "<{}>",
                vec![format!("{} {scalar}", self.element()); self.length as usize].join(", ")
            )
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.length, self.is_float, self.bits) {
            (2.., ..) => write!(f, "<{} x {}>", self.length, self.element()),
            (_, false, bits) => write!(f, "i{bits}"),
            (_, true, 16) => f.write_str("half"),
            (_, true, 32) => f.write_str("float"),
            _ => f.write_str("double"),
        }
    }
}

#[derive(Clone)]
pub struct Variable {
    pub ty: Type,
    /// It is only computed from others like it, so it is uniform until control flow diverges.
    pub is_uniform: bool,
    /// What it holds at the end of the text so far.
    pub value: String,
}

pub struct Writer {
    pub rng: Rng,
    pub chip: Chip,
    /// Whether to leave out what LLVM cannot compile, or compiles inexactly by design.
    pub for_llc: bool,
    /// The memory that this program writes.
    pub areas: Vec<super::memory::Area>,
    pub textures: Vec<super::texture::Texture>,
    pub variables: Vec<Variable>,
    /// Whether the statement being written reads only uniform variables.
    pub is_uniform: bool,
    pub lines: Vec<String>,
    pub declarations: BTreeSet<String>,
    pub names: usize,
}

impl Writer {
    pub fn new(seed: u64, chip: Chip, for_llc: bool) -> Self {
        Self {
            rng: Rng::with_seed(seed),
            chip,
            for_llc,
            areas: Vec::new(),
            textures: Vec::new(),
            variables: Vec::new(),
            is_uniform: false,
            lines: Vec::new(),
            declarations: BTreeSet::new(),
            names: 0,
        }
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    pub fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    /// The chips that do not also lack stores, gathers and arrays of cubes.
    pub fn runs_kernels(&self) -> bool {
        !self.chip.is_r600_family() || self.chip.r600().runs_kernels
    }

    /// The bits of the widest float, and of the widest atomic.
    pub fn widest(&self) -> u32 {
        if self.chip.is_r600_family() { 32 } else { 64 }
    }

    pub fn any_type(&mut self) -> Type {
        // For the R600 family, llc divides and converts floats inexactly.
        let is_float = self.one_in(4) && !(self.for_llc && self.chip.is_r600_family());
        let odd = self.pick(&[37, 128]);
        let bits: u32 = if is_float {
            self.pick(&[16, 32, 32, 32, self.widest()])
        } else {
            self.pick(&[1, 1, 8, 8, 16, 24, 32, 32, 32, 32, 32, 32, 32, 64, 64, odd])
        };
        let length = if self.one_in(5) && bits.is_power_of_two() && bits <= 64 {
            self.pick(&[2, 3, 3, 4, 4, 5, 8])
        } else {
            1
        };
        Type {
            is_float,
            bits,
            length,
        }
    }

    /// Adds an instruction, and gives its result's name.
    pub fn value(&mut self, instruction: String) -> String {
        self.names += 1;
        self.lines
            .push(format!("  %t{} = {instruction}", self.names));
        format!("%t{}", self.names)
    }

    pub fn call(
        &mut self,
        result: impl fmt::Display,
        intrinsic: &str,
        args: &[(Type, &str)],
    ) -> String {
        let call = self.declared_call(result, intrinsic, args);
        self.value(call)
    }

    /// Declares an intrinsic, and gives the instruction that calls it.
    pub fn declared_call(
        &mut self,
        result: impl fmt::Display,
        intrinsic: &str,
        args: &[(Type, &str)],
    ) -> String {
        let list = |each: fn(&(Type, &str)) -> String| {
            args.iter().map(each).collect::<Vec<_>>().join(", ")
        };
        self.declarations.insert(format!(
            "declare {result} @llvm.{intrinsic}({})",
            list(|arg| arg.0.to_string())
        ));
        format!(
            "call {result} @llvm.{intrinsic}({})",
            list(|(ty, value)| format!("{ty} {value}"))
        )
    }
}
