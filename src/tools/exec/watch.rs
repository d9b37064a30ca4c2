//! Numbers the dispatches and draws of all clients, and tells each finding once for each shader.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use wavestep_emulator::{self as emulator, Attachments, Dispatch, Outcome};
use wavestep_node::Owner;
use wavestep_processor::{Host, Shader, Stop, Work};

use super::capture;
use crate::judge::{Shading, lacking};
use crate::trace::locked;
use crate::{Chip, Error, Finding, LaunchReport, Options, Status};

pub(crate) struct Settings {
    pub chip: Chip,
    pub options: Options,
    /// The dispatches and draws to save, by number, each with its folder.
    pub captures: BTreeMap<usize, PathBuf>,
    /// Whether the [`Account`] has each one's report.
    pub keeps_reports: bool,
    /// Hears each finding as it comes.
    pub tell: fn(&Finding),
}

/// What a program has done on the GPU.
#[derive(Default)]
pub(crate) struct Account {
    /// How many dispatches and draws have begun.
    pub launches: usize,
    /// The weightiest verdict, if there is any finding.
    pub status: Option<Status>,
    pub reports: Vec<LaunchReport>,
    /// Those that belong to no dispatch or draw.
    pub findings: Vec<Finding>,
    /// For each shader that was timed, its cycles and the dispatches or draws that ran it.
    pub cycles: BTreeMap<Shader, (u64, usize)>,
    /// Each finding so far: by its shader and instruction, or else by its message.
    told: HashSet<(Option<Shader>, &'static str, Result<u64, String>)>,
}

pub(super) struct Watch {
    settings: Settings,
    account: Mutex<Account>,
}

/// Gives each client of the node a device of its own.
pub(super) struct Clients(pub Arc<Watch>);

struct Client {
    watch: Arc<Watch>,
    /// Its command line.
    program: String,
    shading: Shading,
    /// That of the dispatch or draw that is running.
    report: Option<LaunchReport>,
}

impl Watch {
    pub fn new(settings: Settings) -> Self {
        Self {
            settings,
            account: Mutex::default(),
        }
    }

    /// Says whether it is new.
    fn tell(&self, shader: Option<Shader>, finding: &Finding) -> bool {
        let mut account = locked(&self.account);
        account.status = account.status.max(Some(finding.status));
        let place = finding.pc.ok_or_else(|| finding.diagnostic.message.clone());
        let is_new = account.told.insert((shader, finding.kind, place));
        if is_new {
            (self.settings.tell)(finding);
        }
        is_new
    }

    fn tell_apart(&self, finding: Finding) {
        if self.tell(None, &finding) {
            locked(&self.account).findings.push(finding);
        }
    }

    pub fn finish(&self) -> Account {
        let count = locked(&self.account).launches;
        for number in self.settings.captures.keys().filter(|&&it| it >= count) {
            let message =
                format!("cannot capture launch {number}: the program has made only {count}");
            self.tell_apart(Error::invalid(message).into());
        }
        let mut account = std::mem::take(&mut *locked(&self.account));
        account.reports.sort_by_key(|it| it.index);
        account
    }
}

fn from(program: &str, mut finding: Finding) -> Finding {
    finding.diagnostic = finding.diagnostic.note(format!("in `{program}`"));
    finding
}

impl Owner for Clients {
    fn host(&self, program: String) -> Box<dyn Host + Send> {
        let Settings { chip, options, .. } = &self.0.settings;
        let shading = Shading::new(*chip, options, None).expect("the options have been tried");
        Box::new(Client {
            watch: Arc::clone(&self.0),
            program,
            shading,
            report: None,
        })
    }

    fn refuse(&self, program: &str, what: &str) {
        self.0.tell_apart(from(program, lacking(what)));
    }
}

impl Host for Client {
    fn begin(&mut self, work: &Work<'_>) {
        let index = {
            let mut account = locked(&self.watch.account);
            account.launches += 1;
            account.launches - 1
        };
        let name = format!("{} {index}", if work.is_draw { "draw" } else { "dispatch" });
        let settings = &self.watch.settings;
        if let Some(folder) = settings.captures.get(&index)
            && let Err(why) = capture::save(folder, settings.chip, &name, work)
        {
            self.watch.tell_apart(
                Error::invalid(format!("cannot write {}: {why}", folder.display())).into(),
            );
        }
        self.report = Some(LaunchReport {
            index,
            name,
            ..LaunchReport::default()
        });
        self.shading.begin(work);
    }

    fn run(
        &mut self,
        shader: Shader,
        dispatch: &Dispatch,
        lent: Attachments<'_>,
    ) -> Result<Outcome, emulator::Error> {
        self.shading.run(shader, dispatch, lent)
    }

    fn end(&mut self) {
        self.shading.end();
        let Some(mut report) = self.report.take() else {
            return;
        };
        let shaded = &mut self.shading.shaded;
        shaded.findings.retain_mut(|(shader, finding)| {
            let diagnostic = finding
                .diagnostic
                .clone()
                .note(format!("in {} of `{}`", report.name, self.program));
            finding.diagnostic = diagnostic.help(format!(
                "`--capture {}` saves it as a launch file",
                report.index
            ));
            self.watch.tell(*shader, finding)
        });
        let mut account = locked(&self.watch.account);
        for (shader, stage) in &shaded.stages {
            let (cycles, uses) = account.cycles.entry(*shader).or_default();
            *cycles += stage.profile.cycles;
            *uses += 1;
        }
        self.shading.report(&mut report);
        account
            .reports
            .extend(self.watch.settings.keeps_reports.then_some(report));
    }

    fn stop(&mut self, why: Stop) {
        self.shading.stop(why);
        if self.report.is_none() {
            for (_, finding) in self.shading.shaded.findings.drain(..) {
                self.watch.tell_apart(from(&self.program, finding));
            }
        }
    }
}
