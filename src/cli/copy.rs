//! `copy`.

use std::path::PathBuf;

use crate::{Chip, Error, ParallelCopy, Status};
use clap::Args;

use crate::cli::output;

#[derive(Args)]
pub struct Arguments {
    /// Moves that happen at once, such as 'v[1:4] <- v[0:3], s4 <- s5' or 'T1.XY <- T0.YX'
    moves: String,
    /// Prove or refute the sequence in this file instead
    #[arg(long, value_name = "FILE.s")]
    check: Option<PathBuf>,
    /// Registers that may be overwritten
    #[arg(long, value_name = "REGISTERS", value_delimiter = ',')]
    free: Vec<String>,
    /// Declare that SCC must keep its value
    #[arg(long, value_name = "scc", value_parser = ["scc"], ignore_case = true)]
    live: Option<String>,
}

pub fn command(arguments: &Arguments, target: Option<Chip>) -> Result<Status, Error> {
    let names_channels =
        arguments.moves.trim_start().starts_with(['T', 't']) && !arguments.moves.contains("ttmp");
    let chip = target
        .or(names_channels.then_some(Chip::Cypress))
        .unwrap_or_default();
    let copy = ParallelCopy::parse(&arguments.moves, chip)?;
    let mut copy = arguments
        .free
        .iter()
        .try_fold(copy, |copy, name| copy.free(name))?;
    if arguments.live.is_some() {
        copy = copy.keep_scc();
    }
    let Some(path) = &arguments.check else {
        return output::print(copy.listing()?).map(|()| Status::Passed);
    };
    match copy.check(path)? {
        Some(finding) => {
            output::diagnostic(finding.render(output::color()));
            Ok(finding.status)
        }
        None => output::print("proved: the sequence performs the copy for all values\n")
            .map(|()| Status::Passed),
    }
}
