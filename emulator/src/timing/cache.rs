//! A set-associative cache that evicts the line used longest ago.

use super::CacheUse;
use super::wave::Arrival;

pub(super) const LINE_BYTES: u64 = 64;

#[derive(Clone, Copy, Default)]
pub(super) struct Entry {
    line: Option<u64>,
    /// When its data is there.
    pub filled: Arrival,
    pub is_dirty: bool,
}

pub(super) struct Cache {
    ways: usize,
    /// Set after set, each with its latest line first.
    entries: Vec<Entry>,
    pub counts: CacheUse,
}

impl Cache {
    pub fn new(kib: u32, ways: usize) -> Self {
        Self {
            ways,
            entries: vec![Entry::default(); (u64::from(kib) * 1024 / LINE_BYTES) as usize],
            counts: CacheUse::default(),
        }
    }

    /// The entry that holds `line` from now on, and whether it did before.
    pub fn claim(&mut self, line: u64) -> (&mut Entry, bool) {
        let set = (line % (self.entries.len() / self.ways) as u64) as usize;
        let set = &mut self.entries[set * self.ways..][..self.ways];
        let found = set.iter().position(|it| it.line == Some(line));
        set[..=found.unwrap_or(self.ways - 1)].rotate_right(1);
        if found.is_none() {
            set[0] = Entry {
                line: Some(line),
                ..Entry::default()
            };
        }
        (&mut set[0], found.is_some())
    }

    /// When a load of `line` has its data. On a miss, `fetch` says.
    pub fn load(&mut self, line: u64, fetch: impl FnOnce() -> Arrival) -> Arrival {
        let (entry, hits) = self.claim(line);
        if !hits {
            entry.filled = fetch();
        }
        let filled = entry.filled;
        self.counts.loads += 1;
        self.counts.hits += u64::from(hits);
        filled
    }
}
