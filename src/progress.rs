//! How far a launch has come, for another thread to show.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

#[derive(Debug, Default)]
pub(crate) struct Progress {
    /// The work-groups that the engines have started. In a draw, each is one wavefront.
    pub started: Arc<AtomicU64>,
    /// How many there are to start. A draw does not know.
    total: Mutex<Option<u64>>,
}

impl Progress {
    pub fn restart(&self, total: Option<u64>) {
        self.started.store(0, Relaxed);
        *self.total.lock().unwrap_or_else(PoisonError::into_inner) = total;
    }

    pub fn describe(&self) -> String {
        let started = self.started.load(Relaxed);
        match *self.total.lock().unwrap_or_else(PoisonError::into_inner) {
            // The search for a wrong value's cause runs some again.
            Some(total) => format!("{}% of the work-groups", 100 * started.min(total) / total),
            None => format!("{started} wavefronts"),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::Progress;
    use crate::{LaunchFile, Options};

    #[test]
    fn both_engines_count_each_group_once() {
        let progress = Arc::new(Progress::default());
        let options = Options {
            progress: Some(Arc::clone(&progress)),
            ..Options::default()
        };
        crate::diff(&LaunchFile::read("examples/saxpy.toml").unwrap(), &options).unwrap();
        assert_eq!(progress.started.load(super::Relaxed), 2 * 4);
        assert_eq!(progress.describe(), "100% of the work-groups");
    }
}
