//! Hands logs to the model, which replays one batch of them while the emulator makes the next.

use std::thread::JoinHandle;

use super::chip::Model;
use super::log::{Log, MAX_BYTES};
use super::{Needs, Op, Parameters, Profile};

/// A batch is sent once its logs take this much. Fewer never start a thread.
const BATCH_BYTES: usize = 1 << 18;

/// What the model is told, in order.
pub(super) enum News {
    Needs(Needs),
    /// Code that is reached for the first time.
    Ops(Vec<Op>),
    Group(Vec<Log>),
}

struct Player {
    chip: Model,
    ops: Vec<Op>,
    /// Whether the logs on the chip outgrew [`MAX_BYTES`].
    has_overflowed: bool,
}

impl Player {
    fn play(mut self: Box<Self>, batch: Vec<News>) -> Box<Self> {
        for news in batch {
            match news {
                News::Needs(needs) => self.chip.expect(&needs),
                News::Ops(ops) => self.ops.extend(ops),
                News::Group(_) if self.has_overflowed => {}
                News::Group(logs) => {
                    self.chip.admit(logs, &self.ops);
                    self.has_overflowed = self.chip.log_bytes > MAX_BYTES;
                }
            }
        }
        self
    }
}

enum Turn {
    Idle(Box<Player>),
    Busy(JoinHandle<Box<Player>>),
}

pub(super) struct Replay {
    /// It is `None` only while a batch is handed over.
    turn: Option<Turn>,
    batch: Vec<News>,
    bytes: usize,
}

impl Replay {
    pub fn new(parameters: Parameters, keeps_timeline: bool) -> Self {
        let player = Player {
            chip: Model::new(parameters, keeps_timeline),
            ops: Vec::new(),
            has_overflowed: false,
        };
        Self {
            turn: Some(Turn::Idle(Box::new(player))),
            batch: Vec::new(),
            bytes: 0,
        }
    }

    pub fn tell(&mut self, news: News) {
        if let News::Group(logs) = &news {
            self.bytes += logs
                .iter()
                .map(|it| size_of::<Log>() + it.bytes())
                .sum::<usize>();
        }
        self.batch.push(news);
        if self.bytes >= BATCH_BYTES {
            let player = self.wait();
            let batch = std::mem::take(&mut self.batch);
            self.turn = Some(Turn::Busy(std::thread::spawn(|| player.play(batch))));
            self.bytes = 0;
        }
    }

    fn wait(&mut self) -> Box<Player> {
        match self.turn.take().expect("the player is always put back") {
            Turn::Idle(player) => player,
            Turn::Busy(thread) => thread
                .join()
                .unwrap_or_else(|it| std::panic::resume_unwind(it)),
        }
    }

    /// Lets every wavefront end, unless the logs have overflowed.
    pub fn finish(mut self) -> Option<Profile> {
        let player = self.wait().play(self.batch);
        (!player.has_overflowed).then(|| player.chip.finish(&player.ops))
    }
}
