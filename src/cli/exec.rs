//! `exec`.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::Args;

use crate::cli::arguments::Checking;
use crate::{Chip, Error};

#[derive(Args)]
pub struct Arguments {
    /// Write one JSON document, with a launch for each dispatch and draw
    #[arg(long, value_name = "FILE.json")]
    report: Option<PathBuf>,
    /// Count cycles, and list the shaders by them
    #[arg(long)]
    timing: bool,
    /// Save the dispatch or draw with this number as DIR/N/launch.toml; may be repeated
    #[arg(long, value_name = "N")]
    capture: Vec<usize>,
    /// Where captures go
    #[arg(
        long,
        value_name = "DIR",
        default_value = "wavestep-captures",
        requires = "capture"
    )]
    out: PathBuf,
    #[command(flatten)]
    checking: Checking,
    /// The program and its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

#[cfg(not(target_os = "linux"))]
pub fn command(_: &Arguments, _: Option<Chip>) -> Result<u8, Error> {
    Err(Error::unsupported("`exec` needs Linux"))
}

/// Returns the exit status.
#[cfg(target_os = "linux")]
pub fn command(arguments: &Arguments, target: Option<Chip>) -> Result<u8, Error> {
    use crate::cli::{json, output};
    use crate::tools::exec::{Settings, exec};

    let mut options = crate::Options {
        timing: arguments.timing.then(Default::default),
        ..Default::default()
    };
    arguments.checking.apply(&mut options);
    let folder = |&number: &usize| (number, arguments.out.join(number.to_string()));
    let settings = Settings {
        chip: target.unwrap_or_default(),
        options,
        captures: arguments.capture.iter().map(folder).collect(),
        keeps_reports: arguments.report.is_some(),
        tell: |finding| output::diagnostic(finding.render(output::color())),
    };
    arguments.check_outputs(settings.captures.values())?;
    let mut program = std::process::Command::new(&arguments.command[0]);
    program.args(&arguments.command[1..]);
    let (code, account) = exec(program, settings)?;

    let status = account.status.unwrap_or(crate::Status::Passed);
    if account.launches == 0 && account.status.is_none() {
        output::diagnostic("note: the program ran no dispatch or draw on the virtual GPU");
    }
    if arguments.timing {
        let mut shaders = Vec::from_iter(&account.cycles);
        shaders.sort_by_key(|(_, (cycles, _))| std::cmp::Reverse(cycles));
        output::diagnostic(format_args!("{:>14} {:>8}  shader", "cycles", "launches"));
        for (shader, (cycles, uses)) in shaders {
            output::diagnostic(format_args!("{cycles:>14} {uses:>8}  {shader}"));
        }
    }
    if let Some(path) = &arguments.report {
        let document = serde_json::json!({
            "launches": Vec::from_iter(account.reports.iter().map(json::launch)),
            "findings": Vec::from_iter(account.findings.iter().map(json::finding)),
            "exit_status": code,
        });
        output::save(path, json::text(document, status, None).as_bytes())?;
    }
    Ok(if code == 0 { status.exit_code() } else { code })
}

#[cfg(target_os = "linux")]
impl Arguments {
    /// A long run must not end in an output that cannot be written, or that replaces the program's input.
    fn check_outputs<'a>(
        &self,
        mut captures: impl Iterator<Item = &'a PathBuf>,
    ) -> Result<(), Error> {
        if let Some(folder) = captures.find(|it| it.exists()) {
            let error = Error::invalid(format!("{} exists already", folder.display()));
            return Err(error.help("remove it, or choose another folder with `--out`"));
        }
        let mut inputs = crate::cli::protect::ReadFiles::default();
        self.command.iter().for_each(|it| inputs.add(it));
        inputs.protect(&self.report)?;
        let lacks_folder = |it: &&PathBuf| it.parent().is_some_and(|it| !it.join(".").is_dir());
        match self.report.as_ref().filter(lacks_folder) {
            Some(path) => Err(crate::cli::output::unwritable(
                path,
                &std::io::ErrorKind::NotFound.into(),
            )),
            None => Ok(()),
        }
    }
}
