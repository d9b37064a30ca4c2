//! `reduce`.

use std::path::PathBuf;

use crate::{Chip, Error, LaunchFile, Status};
use clap::Args;

use crate::cli::arguments::Inputs;
use crate::cli::output;

#[derive(Args)]
pub struct Arguments {
    /// Where to write the launch file; the program goes beside it [default: LAUNCH.reduced.toml]
    #[arg(short, value_name = "OUT.toml")]
    output: Option<PathBuf>,
    #[command(flatten)]
    inputs: Inputs,
}

pub fn command(arguments: &Arguments, target: Option<Chip>) -> Result<Status, Error> {
    let input = &arguments.inputs.file;
    let launch = arguments
        .output
        .clone()
        .unwrap_or_else(|| input.with_extension("reduced.toml"));
    let program = launch.with_extension("ll");
    output::protect(input, &launch)?;
    output::protect(&input.with_extension("ll"), &program)?;
    let progress = |size| output::progress(format_args!("{size} instructions"));
    let reduced = crate::reduce(
        &LaunchFile::read(input)?,
        &arguments.inputs.options(target),
        progress,
    );
    output::progress("");
    let reduced = reduced?;
    let name = program.file_name().unwrap_or_default().to_string_lossy();
    output::save(&program, reduced.program.as_bytes())?;
    output::save(&launch, reduced.launch_file(&name)?.as_bytes())?;
    let [before, after] = reduced.sizes;
    output::print(format!(
        "{before} instructions reduced to {after}: {} and {}\n",
        launch.display(),
        program.display()
    ))?;
    Ok(Status::Passed)
}
