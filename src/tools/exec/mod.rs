//! Runs a program whose Mesa driver finds an emulated chip, and keeps account of what that does.

mod capture;
mod watch;

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::sync::Arc;

use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;
use wavestep_node::Node;

use crate::Error;
use crate::judge::Shading;
use watch::Watch;
pub(crate) use watch::{Account, Settings};

/// Returns the status that a shell would give for the program.
pub(crate) fn exec(mut command: Command, settings: Settings) -> Result<(u8, Account), Error> {
    // Bad options are refused before the program starts.
    Shading::new(settings.chip, &settings.options, None)?;
    let chip = settings.chip;
    let watch = Arc::new(Watch::new(settings));
    let no_node = |why| Error::unsupported(format!("cannot make a render node: {why}"));
    let node = Node::start(chip, Box::new(watch::Clients(Arc::clone(&watch)))).map_err(no_node)?;
    node.attach(&mut command).map_err(no_node)?;
    let status = wait_for(&mut command).map_err(|why| {
        Error::invalid(format!(
            "cannot run {}: {why}",
            command.get_program().display()
        ))
    })?;
    drop(node);
    Ok((status, watch.finish()))
}

/// Outlives the program, so that its node is removed. A request to end is passed on.
fn wait_for(command: &mut Command) -> io::Result<u8> {
    let mut signals = Signals::new([SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM])?;
    let mut child = command.spawn()?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status
                .code()
                .or(status.signal().map(|it| 128 + it))
                .unwrap_or(1) as u8);
        }
        for signal in signals
            .wait()
            .filter(|&it| it != SIGCHLD)
            .filter_map(Signal::from_named_raw)
        {
            kill_process(Pid::from_child(&child), signal)?;
        }
    }
}
