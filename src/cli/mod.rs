//! The `wavestep` command. It is no part of the library's interface.

mod arguments;
mod compile;
mod copy;
mod debug;
mod example;
mod exec;
mod fuzz;
mod help;
mod idle;
mod json;
mod launches;
mod output;
mod programs;
mod protect;
mod reduce;
mod ticker;
mod timing;
mod trace;

use std::process::ExitCode;

use crate::tools::assembler::{assemble_raw, disassemble_raw};
use crate::{Chip, Error, Status};
use clap::{CommandFactory, Parser};
use clap_complete::Shell;

use arguments::{Asm, Command, CommandLine, Disasm};

/// Does what the process's arguments say.
pub fn main() -> ExitCode {
    let code = execute(&CommandLine::parse()).unwrap_or_else(|error| {
        output::diagnostic(error.render(output::color()));
        error.status().exit_code()
    });
    code.into()
}

fn execute(line: &CommandLine) -> Result<u8, Error> {
    let target = line.target();
    let status = match &line.command {
        Command::Exec(arguments) => return exec::command(arguments, target?),
        Command::Run(run) => {
            launches::command(&run.launches, target.map(|it| run.options(it)), false)
        }
        Command::Diff(diff) => {
            launches::command(&diff.launches, target.map(|it| diff.options(it)), true)
        }
        Command::Compile(arguments) => compile::command(arguments, target),
        Command::Copy(arguments) => copy::command(arguments, target?),
        Command::Debug(arguments) => debug::command(arguments, target?),
        Command::Fuzz(arguments) => fuzz::command(arguments, target?),
        Command::Reduce(arguments) => reduce::command(arguments, target?),
        Command::Parameters(arguments) => timing::parameters(arguments, target?),
        Command::Asm(asm) => assemble(asm, target?),
        Command::Disasm(disasm) => disassemble(disasm, target?),
        Command::Example(arguments) => example::command(arguments),
        Command::Completions { shell } => completions(*shell),
    };
    status.map(Status::exit_code)
}

fn completions(shell: Shell) -> Result<Status, Error> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut CommandLine::command(), "wavestep", &mut script);
    output::print(script).map(|()| Status::Passed)
}

fn assemble(arguments: &Asm, target: Option<Chip>) -> Result<Status, Error> {
    let mut inputs = protect::ReadFiles::default();
    inputs.add(&arguments.file);
    inputs.protect([&arguments.output])?;
    let bytes = if arguments.raw {
        let words = assemble_raw(&(&arguments.file).into(), target)?;
        if output::has_extension(&arguments.output, "hex") {
            words
                .iter()
                .flat_map(|word| format!("{word:08x}\n").into_bytes())
                .collect()
        } else {
            words.into_iter().flat_map(u32::to_le_bytes).collect()
        }
    } else {
        crate::assemble(&arguments.file, target)?
    };
    output::save(&arguments.output, &bytes)?;
    Ok(Status::Passed)
}

fn disassemble(arguments: &Disasm, target: Option<Chip>) -> Result<Status, Error> {
    output::print(if arguments.raw {
        disassemble_raw(&(&arguments.file).into(), target.unwrap_or_default())?
    } else {
        crate::disassemble(&arguments.file, target)?
    })?;
    Ok(Status::Passed)
}
