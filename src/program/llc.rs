//! Compiles IR with the user's llc, under limits.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use wait_timeout::ChildExt;

use super::{Binary, Ir, Lines, read_object};
use crate::{Chip, Diagnostic, Error, Status};

/// LLVM's compiler, and what it may take for one program.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Llc {
    /// Its path, or its name on `PATH`.
    pub path: PathBuf,
    /// By default 10 seconds.
    pub time: Duration,
    /// Its address space in MiB, by default 4,096.
    pub memory: u64,
}

/// The statuses with which a shell says that it could not start a command.
const NOT_STARTED: [i32; 2] = [126, 127];

impl Llc {
    /// The llc at `path`, with the default limits.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            time: Duration::from_secs(10),
            memory: 4096,
        }
    }

    /// A failure of llc is an error whose status is [`Status::Failed`].
    pub(crate) fn compile(&self, ir: &Ir, chip: Chip, optimize: bool) -> Result<Binary, Error> {
        let name = self.path.display();
        let unusable = |why: io::Error| Error::invalid(format!("cannot run {name}: {why}"));
        let folder = tempfile::tempdir().map_err(unusable)?;
        let [input, output, log] = ["input.ll", "output.o", "log"].map(|it| folder.path().join(it));
        let text = match ir.source.text.contains("target triple") {
            true => ir.source.text.clone(),
            false => wavestep_ir::print(&ir.module),
        };
        fs::write(&input, text).map_err(unusable)?;
        let flags = [
            format!("-mcpu={}", chip.llvm_name()),
            format!("-O{}", 2 * u8::from(optimize)),
        ];
        let status = self
            .run(&flags, [&input, &output, &log])
            .map_err(unusable)?;
        let said = String::from_utf8_lossy(&fs::read(&log).map_err(unusable)?).into_owned();
        let reason = said.lines().find(|it| it.to_lowercase().contains("error"));
        let reason = reason.map(|it| it.rsplit("input.ll").next().unwrap_or(it).trim());
        let message = match (status, reason) {
            (Some(status), _) if status.success() => {
                return Ok(Binary::Object(read_object(&output.into())?, Lines::Unknown));
            }
            (Some(status), _) if status.code().is_some_and(|it| NOT_STARTED.contains(&it)) => {
                return Err(unusable(io::Error::other(said.trim())));
            }
            (Some(_), Some(reason)) => format!("{name} fails: {reason}"),
            (Some(status), None) => format!("{name} fails with {status}"),
            (None, _) => format!("{name} runs for more than {:?}", self.time),
        };
        Err(Error::new(
            Status::Failed,
            "compiler-failure",
            Diagnostic::new(message),
        ))
    }

    /// `None` where it runs out of time.
    fn run(
        &self,
        flags: &[String],
        [input, output, log]: [&Path; 3],
    ) -> io::Result<Option<ExitStatus>> {
        let mut child = Command::new("sh")
            .args(["-c", r#"ulimit -c 0; ulimit -v "$0"; exec "$@""#])
            .arg(self.memory.saturating_mul(1024).to_string())
            .arg(&self.path)
            .args(flags)
            .args(["-filetype=obj".as_ref(), input, "-o".as_ref(), output])
            .env("LLVM_DISABLE_SYMBOLIZATION", "1")
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(File::create(log)?)
            .spawn()?;
        let status = child.wait_timeout(self.time)?;
        if status.is_none() {
            child.kill()?;
            child.wait()?;
        }
        Ok(status)
    }
}
