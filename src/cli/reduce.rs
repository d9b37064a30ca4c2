//! `reduce`.

use std::path::PathBuf;

use crate::{Chip, Error, LaunchFile, Reducer, Status};
use clap::Args;

use crate::cli::arguments::Inputs;
use crate::cli::idle::refuse_idle_flags;
use crate::cli::output;
use crate::cli::protect::{ReadFiles, keep_apart};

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
    let file = LaunchFile::read(input)?;
    let options = arguments.inputs.options(target);
    keep_apart(&launch, &program)?;
    let mut inputs = ReadFiles::default();
    inputs.add_launch_file(&file, &options)?;
    inputs.protect([&launch, &program])?;
    let reducer = Reducer::new(&file, &options)?;
    refuse_idle_flags(&options, reducer.parts)?;
    let reduced = reducer.reduce(|size| output::progress(format_args!("{size} instructions")));
    output::progress("");
    let reduced = reduced?;
    let text = reduced.launch_file(&program)?;
    output::save(&program, reduced.program.as_bytes())?;
    output::save(&launch, text.as_bytes())?;
    let [before, after] = reduced.sizes;
    output::print(format!(
        "{before} instructions reduced to {after}: {} and {}\n",
        launch.display(),
        program.display()
    ))?;
    Ok(Status::Passed)
}
