//! The `wavestep` command.

mod arguments;
mod compile;
mod copy;
mod debug;
mod fuzz;
mod json;
mod launches;
mod output;
mod reduce;
mod timing;
mod trace;

use std::process::ExitCode;

use clap::Parser;
use wavestep::{Chip, Error, Session, Status};

use arguments::{Asm, Command, CommandLine, Disasm};

fn main() -> ExitCode {
    let status = execute(&CommandLine::parse()).unwrap_or_else(|error| {
        output::diagnostic(error.render(output::color()));
        error.status()
    });
    status.exit_code().into()
}

fn execute(line: &CommandLine) -> Result<Status, Error> {
    let target = line.target();
    match &line.command {
        Command::Run(run) => {
            let options = target.map(|target| run.options(target));
            launches::command(&run.launches, options, |file, options| {
                Session::run(file, options)
            })
        }
        Command::Diff(diff) => {
            let options = target.map(|target| diff.options(target));
            launches::command(&diff.launches, options, |file, options| {
                Session::diff(file, options)
            })
        }
        Command::Compile(arguments) => compile::command(arguments, target),
        Command::Copy(arguments) => copy::command(arguments, target?),
        Command::Debug(arguments) => debug::command(arguments, target?),
        Command::Fuzz(arguments) => fuzz::command(arguments, target?),
        Command::Reduce(arguments) => reduce::command(arguments, target?),
        Command::Parameters(arguments) => timing::parameters(arguments, target?),
        Command::Asm(asm) => assemble(asm, target?),
        Command::Disasm(disasm) => disassemble(disasm, target?),
    }
}

fn assemble(arguments: &Asm, target: Option<Chip>) -> Result<Status, Error> {
    output::protect(&arguments.file, &arguments.output)?;
    let bytes = if arguments.raw {
        let words = wavestep::assemble_raw(&arguments.file, target)?;
        match output::has_extension(&arguments.output, "hex") {
            true => words
                .iter()
                .flat_map(|word| format!("{word:08x}\n").into_bytes())
                .collect(),
            false => words.into_iter().flat_map(u32::to_le_bytes).collect(),
        }
    } else {
        wavestep::assemble(&arguments.file, target)?
    };
    output::save(&arguments.output, &bytes)?;
    Ok(Status::Passed)
}

fn disassemble(arguments: &Disasm, target: Option<Chip>) -> Result<Status, Error> {
    output::print(match arguments.raw {
        true => wavestep::disassemble_raw(&arguments.file, target.unwrap_or_default())?,
        false => wavestep::disassemble(&arguments.file, target)?,
    })?;
    Ok(Status::Passed)
}
