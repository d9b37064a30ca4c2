//! A line of progress on a terminal, while a launch takes long.

use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::output;
use crate::progress::Progress;

const PERIOD: Duration = Duration::from_secs(1);

/// Does `work`, and shows `progress` until it ends.
pub fn showing<T>(progress: Option<&Progress>, work: impl FnOnce() -> T) -> T {
    let Some(progress) = progress.filter(|_| io::stderr().is_terminal()) else {
        return work();
    };
    std::thread::scope(|scope| {
        // Dropping the sender ends the thread.
        let (_working, ended) = mpsc::channel::<()>();
        scope.spawn(move || {
            let start = Instant::now();
            while ended.recv_timeout(PERIOD) == Err(RecvTimeoutError::Timeout) {
                let seconds = start.elapsed().as_secs();
                output::progress(format_args!("{} after {seconds} s", progress.describe()));
            }
            if start.elapsed() >= PERIOD {
                output::progress("");
            }
        });
        work()
    })
}
