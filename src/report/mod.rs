//! What came of each launch.

mod picture;
pub mod timing;

use std::fmt;
use std::sync::Arc;

use annotate_snippets::Level;
use wavestep_compiler::{CompiledKernel, Dump};
use wavestep_interpreter::Stray;

use crate::diagnostic::counted;
use crate::{Buffer, Diagnostic, Error, Place, Status};
pub use picture::Picture;

/// One reason why a launch did not pass, or a warning if its status is [`Status::Passed`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finding {
    /// A stable name, such as `wrong-value` or `missing-wait`.
    pub kind: &'static str,
    /// What it makes of the launch.
    pub status: Status,
    /// What happened, and the line of the program or launch file that it is about.
    pub diagnostic: Diagnostic,
    /// The instruction's offset in its code section, as `disasm` shows it.
    pub pc: Option<u64>,
    /// The offset of the earlier instruction involved.
    pub earlier_pc: Option<u64>,
    /// The wavefront, counted through the grid with x fastest.
    pub wave: Option<u64>,
    /// The first lane concerned.
    pub lane: Option<u32>,
    /// The register concerned, in assembly syntax.
    pub register: Option<String>,
    /// The elements that differ, where it is about values.
    pub mismatch: Option<Mismatch>,
    /// The assembly of the instruction at `pc`.
    pub(crate) instruction: Option<String>,
    /// Whether the interpreter found it, so that it says nothing of the binary.
    pub(crate) is_about_source: bool,
    /// The access that the interpreter found outside all memory.
    pub(crate) stray: Option<Stray>,
}

/// The first element of a buffer that differs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mismatch {
    /// The buffer, as in `argument 0`.
    pub buffer: String,
    /// The element's index.
    pub index: usize,
    /// The value that the launch file or the interpreter gives.
    pub expected: String,
    /// The value that the buffer holds.
    pub actual: String,
    /// How many elements differ.
    pub count: usize,
}

impl Finding {
    /// Every [`Self::kind`] but those of the emulator's checks.
    pub(crate) const OWN_KINDS: [&str; 15] = [
        "wrong-value",
        "first-divergence",
        "bad-copy",
        "bad-packet",
        "wrong-store",
        "missing-store",
        "wrong-export",
        "blame",
        "compiler-failure",
        "too-few-registers",
        "inconclusive",
        "no-evidence",
        "undefined-behaviour",
        "unsupported",
        "invalid-input",
    ];

    pub(crate) fn new(kind: &'static str, status: Status, diagnostic: Diagnostic) -> Self {
        Self {
            kind,
            status,
            diagnostic,
            pc: None,
            earlier_pc: None,
            wave: None,
            lane: None,
            register: None,
            mismatch: None,
            instruction: None,
            is_about_source: false,
            stray: None,
        }
    }

    pub(crate) fn at(mut self, place: &Place) -> Self {
        self.diagnostic.place = Some(place.clone());
        self
    }

    /// What [`fmt::Display`] shows, with or without a terminal's colours.
    pub fn render(&self, color: bool) -> String {
        let level = match self.status {
            Status::Passed | Status::Inconclusive => Level::WARNING,
            _ => Level::ERROR,
        };
        self.diagnostic.render(level, Some(self.kind), color)
    }
}

impl From<Error> for Finding {
    fn from(error: Error) -> Self {
        Self::new(error.kind, error.status(), error.diagnostic().clone())
    }
}

impl From<Finding> for Error {
    fn from(finding: Finding) -> Self {
        Self::new(
            finding.status.max(Status::Unsupported),
            finding.kind,
            finding.diagnostic,
        )
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}

/// What came of one launch or draw. It displays as one line.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LaunchReport {
    /// Its number in the file, from 0.
    pub index: usize,
    /// Its `name`, else its kernel's, else `launch N`.
    pub name: String,
    /// Instructions that wavefronts issued: machine instructions if the emulator ran, else IR ones.
    pub instructions: u64,
    /// How long it took, if [`crate::Options::timing`] asked and the emulator ran it to its end.
    pub timing: Option<timing::Timing>,
    /// Why it did not pass, and any warnings.
    pub findings: Vec<Finding>,
    /// Elements that were compared with `expect`. In a diff, the values that the program wrote and
    /// that were compared between the engines.
    pub compared: usize,
    /// Of those, how many differ between the engines as the source allows.
    pub tolerated: usize,
    /// Once a diff has compared: the values that the program wrote, but that are undef or poison.
    pub left_out: Option<usize>,
    /// Of those, how many differ between the engines.
    pub undefined: usize,
    /// For a draw, the listings that [`crate::BackendOptions::print_after`] asked for.
    pub(crate) dumps: Vec<Dump>,
    /// What our backend made of the kernel, or of the pixel shader.
    pub(crate) compiled: Option<Arc<CompiledKernel>>,
    /// Whether the interpreter took each way out of the kernel's branches.
    pub(crate) branches: Vec<bool>,
    /// In a draw, how many of `compared` are the vertex shader's, and whether that is what failed.
    pub(crate) compared_vertices: usize,
    pub(crate) has_wrong_vertices: bool,
    /// How many of llc's copies of tuples are proved, and how many it makes.
    pub(crate) copies: [usize; 2],
    pub(crate) pictures: Vec<(String, Picture)>,
    pub(crate) buffers: Vec<(usize, Arc<Buffer>)>,
}

impl LaunchReport {
    /// The verdict.
    pub fn status(&self) -> Status {
        let statuses = self.findings.iter().map(|finding| finding.status);
        statuses.max().unwrap_or(Status::Passed)
    }

    pub(crate) fn copies_proved(&self) -> Option<String> {
        let [proved, all] = self.copies;
        (all > 0).then(|| format!("{proved} of {all} tuple copies proved"))
    }

    /// Each buffer argument's number and final contents; in a diff, the emulator's.
    pub fn buffers(&self) -> impl Iterator<Item = (usize, &Buffer)> {
        self.buffers.iter().map(|(at, buffer)| (*at, &**buffer))
    }

    /// A draw's first colour target; in a diff, the emulator's.
    pub fn picture(&self) -> Option<&Picture> {
        self.pictures().next().map(|(_, picture)| picture)
    }

    /// A draw's `color0` and any further targets. Where the engines disagree, also the interpreter's
    /// `expected` and their `differences`, for the first target that differs.
    pub fn pictures(&self) -> impl Iterator<Item = (&str, &Picture)> {
        self.pictures
            .iter()
            .map(|(name, picture)| (name.as_str(), picture))
    }

    /// The final contents of this argument, if it is a buffer and the launch started.
    pub fn buffer(&self, argument: usize) -> Option<&Buffer> {
        self.buffers()
            .find_map(|(at, buffer)| (at == argument).then_some(buffer))
    }
}

impl fmt::Display for LaunchReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_diff = self.left_out.is_some();
        let counts = [
            (self.instructions > 0).then(|| counted(self.instructions as usize, "instruction")),
            (self.compared > 0 || is_diff).then(|| counted(self.compared, "value") + " compared"),
            (self.tolerated > 0).then(|| format!("{} within bounds", self.tolerated)),
            self.left_out.map(|count| format!("{count} left out")),
            self.copies_proved(),
        ];
        let counts: Vec<_> = counts.into_iter().flatten().collect();
        let name = self.name.replace(char::is_control, "\u{fffd}");
        write!(f, "{name}: {}", self.status())?;
        if !counts.is_empty() {
            write!(f, " ({})", counts.join(", "))?;
        }
        Ok(())
    }
}

/// What came of a launch file. It displays as each launch's findings and verdict.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// The launches, in order.
    pub launches: Vec<LaunchReport>,
}

impl Report {
    /// The weightiest verdict of any launch.
    pub fn status(&self) -> Status {
        let statuses = self.launches.iter().map(LaunchReport::status);
        statuses.max().unwrap_or(Status::Passed)
    }

    /// Whether every launch passed.
    pub fn passed(&self) -> bool {
        self.status() == Status::Passed
    }

    /// The findings of every launch.
    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.launches.iter().flat_map(|launch| &launch.findings)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for launch in &self.launches {
            for finding in &launch.findings {
                writeln!(f, "{finding}")?;
            }
            writeln!(f, "{launch}")?;
        }
        Ok(())
    }
}
