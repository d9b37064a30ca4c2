//! Programs, in each form that they arrive in.

mod lines;
mod llc;
mod opencl;
mod shading;

use std::ops::Range;
use std::sync::Arc;

use wavestep_ir::{Abi, FunctionId, Location, Module};
use wavestep_isa::asm::{self, AsmError, Assembly};
use wavestep_isa::object::CodeObject;
use wavestep_shaders::Interface;

pub(crate) use lines::Lines;
pub use llc::Llc;
pub(crate) use opencl::ClangOptions;

use crate::source::Source;
use crate::{Chip, Error, Input, Place};

pub(crate) enum Program {
    Ir(Ir),
    Binary(Binary),
}

/// A module, and the text that it was read from.
pub(crate) struct Ir {
    pub module: Module,
    pub source: Arc<Source>,
    /// By function, where the text is in a shading language.
    interfaces: Vec<Interface>,
}

/// Which of a source's entry points are wanted.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    Launch,
    Draw,
    /// Its compute shaders if it has any, and else the others.
    Any,
}

/// Machine code.
pub(crate) enum Binary {
    Object(CodeObject, Lines),
    Words(Vec<u32>),
}

impl Binary {
    /// The chip that it names.
    pub fn chip(&self) -> Option<Chip> {
        match self {
            Self::Object(object, _) => Some(object.chip()),
            Self::Words(_) => None,
        }
    }
}

impl Program {
    /// Reads `input` as its extension says. `target` is the chip, if one was chosen.
    pub fn read(
        input: &Input,
        target: Option<Chip>,
        purpose: Purpose,
        clang: &ClangOptions,
    ) -> Result<Self, Error> {
        let name = input.path().display();
        let ir = |source| Ir::parse(source, target).map(Self::Ir);
        // Diagnostics quote the IR, which is not the text of the file.
        let derived = |text: String| ir(Source::new(format!("{name} (as LLVM IR)"), &text));
        let binary = match input.extension().as_str() {
            "ll" => return ir(input.text()?),
            "bc" => return derived(input.on_disk(opencl::disassemble_bitcode)?),
            "cl" => {
                let chip = target.unwrap_or_default();
                return derived(input.on_disk(|path| opencl::compile(path, chip, clang))?);
            }
            "s" => {
                let source = input.text()?;
                let assembly = assemble(&source, target)?;
                Binary::Object(assembly.object, Lines::Assembly(source, assembly.origins))
            }
            "o" | "hsaco" | "co" | "so" => Binary::Object(read_object(input)?, Lines::Unknown),
            "bin" | "hex" => Binary::Words(read_words(input)?),
            language if shading::EXTENSIONS.contains(&language) => {
                return shading::read(input, language, target, purpose).map(Self::Ir);
            }
            _ => {
                return Err(
                    Error::invalid(format!("cannot tell what kind of program {name} is"))
                        .help("its name must end in .ll, .bc, .cl, .wgsl, .vert, .frag, .comp, .spv, .s, .o, .hsaco, .bin or .hex"),
                );
            }
        };
        Ok(Self::Binary(binary))
    }
}

impl Ir {
    pub fn parse(source: Arc<Source>, target: Option<Chip>) -> Result<Self, Error> {
        let is_for_r600 = target.is_some_and(Chip::is_r600_family);
        let default = if is_for_r600 { Abi::R600 } else { Abi::Mesa };
        let has_amdgcn_shaders = ["amdgcn.exp", "amdgcn.interp"]
            .iter()
            .any(|it| source.text.contains(it));
        let module = wavestep_ir::read(
            &source.text,
            if has_amdgcn_shaders {
                Abi::Mesa
            } else {
                default
            },
        )
        .map_err(|error| Error::invalid(error.message).at(source.span(error.span)))?;
        // Our backend compiles `amdgcn` vertex and pixel shaders for either family.
        let is_portable = is_for_r600 && module.kernels().any(|it| it.1.convention.is_graphics());
        let ir = Self {
            module,
            source,
            interfaces: Vec::new(),
        };
        match target.filter(|_| !is_portable) {
            Some(chip) if is_for_r600 != ir.default_chip().is_r600_family() => {
                let (name, own) = (ir.source.path.display(), ir.default_chip());
                let triple = if is_for_r600 { "amdgcn" } else { "r600" };
                let message = format!("{name} has an `{triple}` triple, but the target is {chip}");
                Err(Error::invalid(message).help(format!(
                    "choose a chip such as {own}, or remove `target triple` and `target datalayout`"
                )))
            }
            _ => Ok(ir),
        }
    }

    /// The chip to compile for, where none is chosen.
    pub fn default_chip(&self) -> Chip {
        match self.module.abi {
            Abi::R600 => Chip::Cypress,
            _ => Chip::default(),
        }
    }

    pub fn interface(&self, function: FunctionId) -> Option<&Interface> {
        self.interfaces.get(function.as_u32() as usize)
    }

    pub fn place(&self, location: Option<Location>) -> Option<Place> {
        location.map(|at| {
            self.source
                .statement_at(at.line as usize, at.column as usize)
        })
    }
}

/// Refuses a chip that cannot run kernels.
pub(crate) fn check_runs_kernels(chip: Chip) -> Result<(), Error> {
    if chip.is_r600_family() && !chip.r600().runs_kernels {
        let message =
            format!("{chip} cannot run kernels, because it cannot store to global memory");
        return Err(Error::unsupported(message)
            .help("choose cypress or cayman; this chip runs draws, and code with no header"));
    }
    Ok(())
}

pub(crate) fn assemble(source: &Arc<Source>, target: Option<Chip>) -> Result<Assembly, Error> {
    asm::assemble(&source.text, target).map_err(|error| assembly_error(source, error))
}

pub(crate) fn assembly_error(source: &Arc<Source>, error: AsmError) -> Error {
    let new = if error.unsupported {
        Error::unsupported
    } else {
        Error::invalid
    };
    new(error.message).at(source.span(error.span))
}

pub(crate) fn read_object(input: &Input) -> Result<CodeObject, Error> {
    CodeObject::read(&input.bytes()?).map_err(|error| input.unreadable(error))
}

/// Reads instruction words: hexadecimal text from a `.hex` file, little-endian bytes from any other.
pub(crate) fn read_words(input: &Input) -> Result<Vec<u32>, Error> {
    if input.extension() == "hex" {
        let source = input.text()?;
        return parse_hex_words(&source.text)
            .map_err(|(span, why)| Error::invalid(why).at(source.span(span)));
    }
    let bytes = input.bytes()?;
    if bytes.starts_with(b"\x7fELF") {
        let error = input.unreadable("it is an ELF file, not bare words");
        return Err(
            error.help("a code object's name ends in .o, and `disasm` takes it without `--raw`")
        );
    }
    let (words, []) = bytes.as_chunks() else {
        let why = format!(
            "its {} bytes are not a whole number of 32-bit words",
            bytes.len()
        );
        return Err(input.unreadable(why));
    };
    Ok(words.iter().copied().map(u32::from_le_bytes).collect())
}

/// Parses words such as `bf810000` or `0xBF810000,`. A comment runs from `#`, `;` or `//`.
pub(crate) fn parse_hex_words(text: &str) -> Result<Vec<u32>, (Range<usize>, String)> {
    let code = text
        .lines()
        .filter_map(|line| line.split(['#', ';']).next()?.split("//").next());
    let tokens = code.flat_map(|line| line.split(|c: char| c.is_whitespace() || c == ','));
    let parse = |token: &str| {
        let digits = token.strip_prefix("0x").or(token.strip_prefix("0X"));
        // Without `0x`, a short token is more likely a byte or an offset than a word.
        let digits = digits.or((token.len() == 8).then_some(token));
        digits
            .and_then(|digits| u32::from_str_radix(digits, 16).ok())
            .ok_or_else(|| {
                let start = token.as_ptr().addr() - text.as_ptr().addr();
                let why = format!("`{token}` is not a word of 8 hexadecimal digits");
                (start..start + token.len(), why)
            })
    };
    tokens
        .filter(|token| !token.is_empty())
        .map(parse)
        .collect()
}
