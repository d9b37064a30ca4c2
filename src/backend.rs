//! Our compiler backend, on files.

use wavestep_compiler::{self as compiler, CompileError, ErrorKind};
use wavestep_isa::asm;

use crate::error::quoted_list;
use crate::program::{Ir, Program, Purpose};
use crate::{Chip, Diagnostic, Dump, Error, Input, KernelResources, Options, Status, pass_names};

/// The kind of finding for a kernel that cannot fit its limit on registers.
pub(crate) const TOO_FEW_REGISTERS: &str = "too-few-registers";

/// What the backend made of a program.
#[derive(Clone, Debug)]
pub struct Compiled {
    pub(crate) compilation: compiler::Compilation,
    pub(crate) chip: Chip,
    /// By kernel.
    pub(crate) failures: Vec<(Option<String>, Error)>,
}

fn read_ir(input: &Input, options: &Options) -> Result<Ir, Error> {
    let Program::Ir(ir) = Program::read(
        input,
        options.target,
        Purpose::Any,
        &options.clang()?.into(),
    )?
    else {
        let error = Error::invalid(format!(
            "{} is machine code already",
            input.path().display()
        ));
        return Err(error.help("`asm` assembles, and `disasm` disassembles"));
    };
    Ok(ir)
}

/// A source file as LLVM IR that llc takes.
pub(crate) fn emit_llvm(input: &Input, options: &Options) -> Result<String, Error> {
    let ir = read_ir(input, options)?;
    for function in ir.module.functions.values() {
        for inst in function.insts().map(|value| &function[value]) {
            if let wavestep_ir::Op::Unsupported(what) = &inst.op {
                let error = Error::unsupported(format!(
                    "`{}` has {what}, which is not supported",
                    function.name
                ));
                return Err(ir.place(inst.location).into_iter().fold(error, Error::at));
            }
        }
    }
    Ok(wavestep_ir::print(&ir.module))
}

/// Compiles every kernel or shader of a program. One that cannot be compiled is an error.
pub fn compile(program: impl Into<Input>, options: &Options) -> Result<Compiled, Error> {
    let compiled = compile_some(&program.into(), &[], options)?;
    let failure = compiled.failures().next().cloned();
    failure.map_or(Ok(compiled), Err)
}

/// Compiles the named `kernels`, or all if none is named, and lists those that fail.
pub(crate) fn compile_some(
    input: &Input,
    kernels: &[String],
    options: &Options,
) -> Result<Compiled, Error> {
    let ir = read_ir(input, options)?;
    let known: Vec<_> = ir.module.kernels().map(|(_, it)| &it.name).collect();
    if let Some(name) = kernels.iter().find(|name| !known.contains(name)) {
        let error = Error::invalid(format!("the program has no kernel `{name}`"));
        return Err(error.note(format!("its kernels: {}", quoted_list(known))));
    } else if known.is_empty() {
        let error = Error::invalid(format!("{} has no kernel", input.path().display()));
        return Err(error.help("a kernel is a function that is defined as `amdgpu_kernel`"));
    }
    let only = (!kernels.is_empty()).then(|| kernels.to_vec());
    Compiled::new(
        &ir,
        options.target.unwrap_or(ir.default_chip()),
        only,
        options,
    )
}

impl Compiled {
    pub(crate) fn new(
        ir: &Ir,
        chip: Chip,
        only: Option<Vec<String>>,
        options: &Options,
    ) -> Result<Self, Error> {
        let mut settings = compiler::Options::new(chip);
        settings.optimize = options.backend.optimize;
        settings.strict_fp = options.strict_fp;
        settings.max_vgprs = options.backend.max_vgprs;
        settings.max_sgprs = options.backend.max_sgprs;
        settings.max_gprs = options.backend.max_gprs;
        settings.stack_width = options.backend.stack_width;
        settings.check = options.backend.verify;
        settings.inject = options.backend.inject;
        settings.only = only;
        settings.print_after = passes(&options.backend.print_after, chip)?;

        let compilation = compiler::compile(&ir.module, &settings).map_err(|it| error(ir, &it))?;
        let failures = compilation.failures.iter();
        Ok(Self {
            failures: failures
                .map(|it| (it.kernel.clone(), error(ir, it)))
                .collect(),
            compilation,
            chip,
        })
    }

    /// Each kernel, and what it takes of the chip.
    pub fn kernels(&self) -> impl Iterator<Item = (&str, &KernelResources)> {
        let kernels = self.compilation.kernels.iter();
        kernels.map(|kernel| (kernel.name.as_str(), &kernel.resources))
    }

    /// Why each kernel that is missing could not be compiled.
    pub(crate) fn failures(&self) -> impl Iterator<Item = &Error> {
        self.failures.iter().map(|(_, error)| error)
    }

    /// The listings that [`crate::BackendOptions::print_after`] asked for.
    pub(crate) fn dumps(&self) -> &[Dump] {
        &self.compilation.dumps
    }

    /// The kernels, as a relocatable ELF code object.
    pub fn elf(&self) -> Result<Vec<u8>, Error> {
        let elf = self.compilation.object.to_elf();
        elf.map_err(|error| Error::invalid(error.to_string()))
    }

    /// The same, as assembly.
    pub fn assembly(&self) -> String {
        asm::disassemble(&self.compilation.object)
    }
}

fn passes(names: &[String], chip: Chip) -> Result<Vec<String>, Error> {
    let is_known = |name: &&String| *name == "all" || pass_names(chip).contains(&name.as_str());
    if let Some(name) = names.iter().find(|name| !is_known(name)) {
        let error = Error::invalid(format!("the backend has no pass `{name}`"));
        return Err(error.note(format!("its passes: {}", pass_names(chip).join(", "))));
    }
    let is_wanted = |pass: &&&str| names.iter().any(|name| name == "all" || name == *pass);
    Ok(pass_names(chip)
        .iter()
        .filter(is_wanted)
        .map(|&it| it.into())
        .collect())
}

fn error(ir: &Ir, failure: &CompileError) -> Error {
    let message = match &failure.kernel {
        Some(kernel) => format!("cannot compile `{kernel}`: {}", failure.message),
        None => failure.message.clone(),
    };
    let error = match failure.kind {
        ErrorKind::Invalid => Error::invalid(message),
        ErrorKind::TooFewRegisters => {
            Error::new(Status::Invalid, TOO_FEW_REGISTERS, Diagnostic::new(message))
        }
        ErrorKind::Unsupported => Error::unsupported(message),
    };
    match ir.place(failure.location) {
        Some(place) => error.at(place),
        None => error,
    }
}
