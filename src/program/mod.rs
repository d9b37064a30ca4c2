//! Programs, in each form that they arrive in, and the compilers that turn one form into another.

mod backend;
mod code;
mod copy;
mod hex;
pub(crate) mod images;
mod lines;
mod llc;
mod mir;
mod opencl;
mod shading;

use std::path::PathBuf;
use std::sync::Arc;

use wavestep_emulator::Register;
use wavestep_ir::{Abi, Definitions, Denormals, FunctionId, Location, Module};
use wavestep_isa::asm::{self, AsmError, Assembly};
use wavestep_isa::object::CodeObject;
use wavestep_shaders::{Constants, Interface, Linkage, Stage};

pub(crate) use backend::TOO_FEW_REGISTERS;
pub use backend::{BackendOptions, Compiled};
pub(crate) use code::{Code, Function, noun};
pub use copy::ParallelCopy;
pub(crate) use hex::parse_hex_words;
pub(crate) use lines::Lines;
pub use llc::Llc;
pub(crate) use llc::{Run as LlcRun, foreign_attributes};
pub(crate) use opencl::ClangOptions;
pub(crate) use shading::is_shader as is_in_shading_language;

use crate::diagnostic::Source;
use crate::{Chip, Error, Input, Place};

pub(crate) enum Program {
    Ir(Ir),
    Binary(Binary),
}

/// A module, and the text that it was read from.
pub(crate) struct Ir {
    pub module: Module,
    pub source: Arc<Source>,
    form: Form,
    handles: images::Handles,
}

/// Where a program is.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum ProgramSpec {
    File(Input),
    Words(Vec<u32>),
}

/// What an [`Ir`] was read from.
enum Form {
    /// The source is the IR's own text.
    Text,
    /// The source is this file's disassembly.
    Bitcode(Input),
    /// The source is in a shading language. Each function has an interface.
    Shading(Vec<Interface>),
}

/// Which of a source's entry points are wanted.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    Launch,
    /// Its vertex and fragment shaders. GLSL whose name does not tell is of this stage.
    Draw(Stage),
    /// Its compute shaders if it has any, and else the others.
    Any,
}

/// What decides how a source is read, beside its text and the chip.
#[derive(Default)]
pub(crate) struct Reading {
    pub clang: ClangOptions,
    pub constants: Constants,
    pub linkage: Linkage,
}

impl From<ClangOptions> for Reading {
    fn from(clang: ClangOptions) -> Self {
        Self {
            clang,
            ..Self::default()
        }
    }
}

/// Machine code.
pub(crate) enum Binary {
    Object(CodeObject, Lines),
    Words(Vec<u32>),
}

impl Binary {
    pub fn object(&self) -> Option<&CodeObject> {
        match self {
            Self::Object(object, _) => Some(object),
            Self::Words(_) => None,
        }
    }

    pub fn lines(&self) -> &Lines {
        match self {
            Self::Object(_, lines) => lines,
            Self::Words(_) => &Lines::Unknown,
        }
    }
}

impl Program {
    /// Reads `input` as its extension says. `target` is the chip, if one was chosen.
    pub fn read(
        input: &Input,
        target: Option<Chip>,
        purpose: Purpose,
        reading: &Reading,
    ) -> Result<Self, Error> {
        let name = input.path().display();
        if let Some(source) = llvm_source(input, target, reading)? {
            let mut ir = Ir::parse(source, target)?;
            if input.extension() == "bc" {
                ir.form = Form::Bitcode(input.clone());
            }
            return Ok(Self::Ir(ir));
        }
        let binary = match input.extension().as_str() {
            "s" => {
                let source = input.text()?;
                let assembly = assemble(&source, target)?;
                Binary::Object(
                    assembly.object,
                    Lines::of_assembly(source, assembly.origins),
                )
            }
            "o" | "hsaco" | "co" | "so" => Binary::Object(read_object(input)?, Lines::Unknown),
            "bin" | "hex" => Binary::Words(read_words(input)?),
            _ if shading::is_shader(input) => {
                return shading::read(input, target, purpose, reading).map(Self::Ir);
            }
            _ => {
                return Err(
                    Error::invalid(format!("cannot tell what kind of program {name} is"))
                        .help("its name must end in .ll, .bc, .cl, .wgsl, .vert, .frag, .comp, .vs, .fs, .glsl, .spv, .s, .o, .hsaco, .bin or .hex"),
                );
            }
        };
        Ok(Self::Binary(binary))
    }

    /// Reads a file in a shading language: its compute shaders, and apart from them any others.
    pub fn read_each_stage(input: &Input, target: Option<Chip>) -> Result<Vec<Ir>, Error> {
        let read = |purpose| shading::read(input, target, purpose, &Reading::default());
        let first = read(Purpose::Any)?;
        let has_more = !shading::is_glsl(input) && first.module.abi != Abi::Mesa;
        let others = has_more
            .then(|| read(Purpose::Draw(Stage::Fragment)))
            .transpose()?;
        Ok([first].into_iter().chain(others).collect())
    }
}

/// Whether the name of `input` is that of a program in some language.
pub(crate) fn is_source(input: &Input) -> bool {
    ["ll", "bc", "cl"].contains(&input.extension().as_str()) || shading::is_shader(input)
}

/// The text of LLVM IR that `input` holds or compiles to, if it is IR, bitcode or OpenCL C.
pub(crate) fn llvm_source(
    input: &Input,
    target: Option<Chip>,
    reading: &Reading,
) -> Result<Option<Arc<Source>>, Error> {
    let text = match input.extension().as_str() {
        "ll" => {
            let source = input.text()?;
            let name = format!("{} (with its functions on images)", input.path().display());
            let linked = images::link(&source.text).map(|text| Source::new(name, &text));
            return Ok(Some(linked.unwrap_or(source)));
        }
        "bc" => input.on_disk(opencl::disassemble_bitcode)?,
        "cl" => input
            .on_disk(|path| opencl::compile(path, target.unwrap_or_default(), &reading.clang))?,
        _ => return Ok(None),
    };
    // Diagnostics quote the IR, which is not the text of the file.
    Ok(Some(Source::new(
        format!("{} (as LLVM IR)", input.path().display()),
        &images::link(&text).unwrap_or(text),
    )))
}

impl Ir {
    pub fn parse(source: Arc<Source>, target: Option<Chip>) -> Result<Self, Error> {
        let is_for_r600 = target.is_some_and(Chip::is_r600_family);
        let default = if is_for_r600 { Abi::R600 } else { Abi::Mesa };
        let mut module = wavestep_ir::read(&source.text, default)
            .map_err(|error| Error::invalid(error.message).at(source.span(error.span)))?;
        // A function that names no mode takes the chip's only one, as it does under `r600--`.
        if target.is_some_and(|it| !it.can_keep_denormals()) {
            for function in module
                .functions
                .values_mut()
                .filter(|it| !it.states_denormals)
            {
                function.denormals_f32 = Denormals::FLUSHED;
            }
        }
        // Our backend compiles `amdgcn` vertex and pixel shaders for either family.
        let is_portable = is_for_r600 && module.kernels().any(|it| it.1.convention.is_graphics());
        let ir = Self {
            module,
            handles: images::handles(&source.text),
            source,
            form: Form::Text,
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

    /// The module with only these functions and what they need, unless that is all of it.
    pub fn extract(&self, names: &[String]) -> Option<Self> {
        let text = Some(&self.source.text).filter(|_| !self.is_in_shading_language())?;
        let part = Definitions::of(text)
            .ok()?
            .extract(text, names.iter().map(String::as_str));
        let part = Self::parse(
            Source::new(&self.source.path, &part),
            Some(self.default_chip()),
        )
        .ok()?;
        (part.module.functions.len() < self.module.functions.len()).then_some(part)
    }

    /// The chip to compile for, where none is chosen.
    pub fn default_chip(&self) -> Chip {
        match self.module.abi {
            Abi::R600 => Chip::Cypress,
            _ => Chip::default(),
        }
    }

    pub fn interface(&self, function: FunctionId) -> Option<&Interface> {
        match &self.form {
            Form::Shading(interfaces) => interfaces.get(function.as_u32() as usize),
            Form::Text | Form::Bitcode(_) => None,
        }
    }

    /// The images and samplers among a kernel's parameters, by position.
    pub fn handles(&self, function: FunctionId) -> &[Option<images::Handle>] {
        let name = &self.module.functions[function].name;
        self.handles.get(name).map_or(&[], |it| it)
    }

    /// As LLVM IR with a triple. Text that is IR already is kept, since printing loses metadata.
    pub fn llvm_text(&self) -> String {
        let text = &self.source.text;
        match self.form {
            Form::Shading(_) => wavestep_ir::print(&self.module),
            _ if self.module.states_triple => text.clone(),
            _ => format!("target triple = \"{}\"\n{text}", self.module.abi.triple()),
        }
    }

    pub fn is_in_shading_language(&self) -> bool {
        matches!(self.form, Form::Shading(_))
    }

    /// How many instructions it has.
    pub fn size(&self) -> usize {
        let blocks = self
            .module
            .functions
            .values()
            .flat_map(|it| it.blocks.values());
        blocks.map(|it| it.insts.len() + 1).sum()
    }

    pub fn place(&self, location: Option<Location>) -> Option<Place> {
        location.map(|at| {
            self.source
                .statement_at(at.line as usize, at.column as usize)
        })
    }
}

/// The files that `program` includes, if it is OpenCL C or GLSL.
pub(crate) fn included_files(program: &Input, chip: Chip, clang: &ClangOptions) -> Vec<PathBuf> {
    if program.extension() != "cl" {
        return shading::included_files(program);
    }
    // What clang cannot preprocess it cannot compile, which stops the command with a better message.
    opencl::dependencies(program.path(), chip, clang).unwrap_or_default()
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

/// The registers of a name or a tuple, such as `v[1:4]`, `vcc`, `T2.XY` or `T[1:3]`, in order.
pub(crate) fn registers_named(text: &str, chip: Chip) -> Result<Vec<Register>, Error> {
    Register::tuple(text, chip).ok_or_else(|| {
        let examples = if chip.is_r600_family() {
            "`T2`, `T2.X`, `T2.YX` or `T[1:3]`"
        } else {
            "`v1`, `s[4:7]`, `vcc`, `m0` or `scc`"
        };
        Error::invalid(format!("{chip} has no register `{}`", text.trim()))
            .help(format!("name one such as {examples}"))
    })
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
