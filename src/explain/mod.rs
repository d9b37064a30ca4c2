//! Says where a binary first went wrong, by running the launch again with one work-group recorded.

mod bad_copy;
mod chain;
mod divergence;

use std::sync::{Arc, Mutex};

use wavestep_emulator::trace::{Detail, Record, Space};

pub(crate) use divergence::Subject;

use crate::options::Causes;
use crate::program::Lines;
use crate::session::Diff;
use crate::trace::{Recording, Sink, Trace, group_waves, locked};
use crate::{Error, Finding, LaunchReport, Options, Status};

/// A launch that issues more instructions is not run again.
const MAX_INSTRUCTIONS: u64 = 200_000_000;

/// Finds the wavefront that last stores to a byte.
struct LastStore {
    address: u64,
    wave: Option<u64>,
}

impl Sink for LastStore {
    fn take(&mut self, record: Record, _: &Lines) {
        if let Record::Event(event) = record
            && (event.accesses.iter())
                .any(|it| it.is_write && it.covers(Space::Global, self.address))
        {
            self.wave = Some(event.wave);
        }
    }
}

impl Diff<'_> {
    /// The cause of what `report` holds. `wrong_byte` is the address of the first that differs.
    pub fn explain(
        &self,
        report: &LaunchReport,
        was_stopped: bool,
        wrong_byte: Option<u64>,
    ) -> Result<Option<Finding>, Error> {
        let mut failures = report
            .findings
            .iter()
            .filter(|it| it.status == Status::Failed);
        let wave = match (self.options.seeks_causes, wrong_byte) {
            _ if report.instructions > MAX_INSTRUCTIONS => None,
            (Causes::Never, _) => None,
            #[cfg(test)]
            (Causes::Always, _) => Some(0),
            _ if report.status() != Status::Failed => None,
            (_, Some(address)) => self.last_to_store(address)?.or(Some(0)),
            (_, None) => failures
                .next_back()
                .filter(|_| was_stopped)
                .and_then(|it| it.wave),
        };
        let Some(wave) = wave else { return Ok(None) };
        let recording = self.record(wave)?;
        let store = || chain::wrong_store(&recording, self.emulator.lines(), wrong_byte?);
        Ok(self.first_wrong_step(&recording, wave)?.or_else(store))
    }

    fn emulate(&self, trace: Trace) -> Result<(), Error> {
        let options = Options {
            trace: Some(trace),
            timing: None,
            checks: Default::default(),
            ..self.options.clone()
        };
        let mut buffers = self.fresh_buffers()?;
        self.emulator
            .run(self.callee, self.layout, &mut buffers, &options, None)
            .map(drop)
    }

    fn last_to_store(&self, address: u64) -> Result<Option<u64>, Error> {
        if self
            .layout
            .grid
            .iter()
            .zip(self.layout.group)
            .all(|(&grid, group)| grid <= group)
        {
            return Ok(None);
        }
        let search = Arc::new(Mutex::new(LastStore {
            address,
            wave: None,
        }));
        self.emulate(Trace::into_sink(
            search.clone(),
            0..u64::MAX,
            Detail::Stores,
        ))?;
        Ok(locked(&search).wave)
    }

    fn record(&self, wave: u64) -> Result<Recording, Error> {
        let (recording, result) = Recording::of(wave, Detail::Instructions, |it| self.emulate(it));
        result.map(|()| recording)
    }

    /// The first bad copy or wrong IR value in the group of `wave`, if our backend made the binary.
    fn first_wrong_step(&self, recording: &Recording, wave: u64) -> Result<Option<Finding>, Error> {
        let lines = self.emulator.lines();
        let Some(kernel) = lines.kernel(&self.interpreter.signature.name) else {
            return Ok(None);
        };
        let unit = group_waves(self.layout.group);
        let first = wave / unit * unit;
        let mut buffers = self.fresh_buffers()?;
        let samples = self.interpreter.sample(
            self.layout,
            &mut buffers,
            self.options,
            first..first + unit,
        )?;
        let subject = Subject {
            recording,
            kernel,
            lines,
            ir: self.interpreter.ir,
        };
        Ok(subject.first_wrong_step(&samples.unwrap_or_default(), self.layout.chip))
    }
}
