//! Keeps an output from replacing a file that the command reads.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::program::{ClangOptions, included_files};
use crate::{Chip, Error, Input, LaunchFile, Options};

/// The files that a command reads.
#[derive(Default)]
pub struct ReadFiles {
    paths: Vec<PathBuf>,
    /// Programs that may include others. Finding those takes a compiler's time.
    programs: Vec<(Input, Chip, ClangOptions)>,
}

impl ReadFiles {
    pub fn add(&mut self, path: impl Into<PathBuf>) {
        self.paths.push(path.into());
    }

    pub fn add_program(&mut self, program: &Input, chip: Option<Chip>, clang: ClangOptions) {
        self.add(program.path());
        (self.programs).push((program.clone(), chip.unwrap_or_default(), clang));
    }

    /// A launch file, all that it names, and what `options` put in their place.
    pub fn add_launch_file(&mut self, file: &LaunchFile, options: &Options) -> Result<(), Error> {
        self.add(&file.source.path);
        for (path, _) in &file.files {
            self.add(path);
        }
        let mut seen = HashSet::new();
        for stage in file.stage_programs().filter(|it| seen.insert(it.path())) {
            self.add_program(stage, None, ClangOptions::default());
        }
        self.paths
            .extend(options.object.iter().map(|it| it.path().into()));
        self.paths
            .extend(options.llc.iter().flat_map(|it| it.executable()));
        if let Some(program) = file.program_file(options) {
            self.add_program(
                program,
                options.target.or(file.target),
                file.clang(options)?,
            );
        }
        Ok(())
    }

    /// Refuses an output that is one of them, under whatever name.
    pub fn protect(&self, outputs: impl IntoIterator<Item: AsRef<Path>>) -> Result<(), Error> {
        let resolved = |path: &Path| fs::canonicalize(path).ok().filter(|it| it.is_file());
        let existing: Vec<_> = (outputs.into_iter())
            .filter_map(|it| Some((resolved(it.as_ref())?, it)))
            .collect();
        if existing.is_empty() {
            return Ok(());
        }
        let included =
            (self.programs.iter()).flat_map(|(it, chip, clang)| included_files(it, *chip, clang));
        let inputs = self.paths.iter().cloned().chain(included);
        let inputs: HashSet<_> = inputs.filter_map(|it| resolved(&it)).collect();
        match existing.iter().find(|it| inputs.contains(&it.0)) {
            Some((_, output)) => Err(Error::invalid(format!(
                "{} is an input, so it cannot be the output",
                output.as_ref().display()
            ))),
            None => Ok(()),
        }
    }
}

/// Refuses two outputs that are one file.
pub fn keep_apart(first: &Path, second: &Path) -> Result<(), Error> {
    let resolved = |path: &Path| {
        fs::canonicalize(path)
            .or_else(|_| std::path::absolute(path))
            .ok()
    };
    let is_device = fs::metadata(first).is_ok_and(|it| !it.is_file());
    if resolved(first) == resolved(second) && !is_device {
        return Err(Error::invalid(format!(
            "two outputs would both be {}",
            first.display()
        )));
    }
    Ok(())
}
