//! One engine's buffers. Those with a name stay in place from one launch to the next.
//!
//! A journal keeps the pages that a launch overwrites. So running it again, and comparing its
//! results, cost what it stored and not what the buffers hold.

use std::ops::Range;
use std::sync::Arc;

use wavestep_job::{Journal, Region};

use super::Bound;
use crate::launch::BufferSpec;
use crate::{Buffer, Error};

struct Held {
    spec: Arc<BufferSpec>,
    /// A report may share it. It is then copied before the next launch.
    buffer: Arc<Buffer>,
    /// Without one, it is read-only or as its `spec` made it.
    journal: Option<Journal>,
}

fn unshared(buffer: &mut Arc<Buffer>) -> Result<&mut [u32], Error> {
    if Arc::get_mut(buffer).is_none() {
        *buffer = Arc::new(buffer.try_clone()?);
    }
    Ok(Arc::get_mut(buffer)
        .expect("nothing shares a new copy")
        .words_mut())
}

impl Held {
    fn new_journal(&self) -> Option<Journal> {
        (self.spec.writable).then(|| Journal::new(self.buffer.words().len()))
    }

    fn start_journal(&mut self) {
        match &mut self.journal {
            Some(journal) => journal.clear(),
            None => self.journal = self.new_journal(),
        }
    }

    fn pages(&self) -> impl Iterator<Item = (Range<usize>, &[u32])> {
        self.journal.iter().flat_map(Journal::pages)
    }
}

/// In the order of their ids, which gives each its position.
#[derive(Default)]
pub(crate) struct Buffers(Vec<Held>);

impl Buffers {
    /// Makes ready those of the next launch or draw. A new one needs a journal only if it `is_compared`.
    pub fn begin(&mut self, specs: &[Arc<BufferSpec>], is_compared: bool) -> Result<(), Error> {
        let is_in = |id| specs.binary_search_by_key(&id, |it| it.id).is_ok();
        self.0
            .retain(|it| it.spec.name.is_some() && is_in(it.spec.id));
        self.start_journals();
        self.extend(specs, is_compared)
    }

    pub fn start_journals(&mut self) {
        self.0.iter_mut().for_each(Held::start_journal);
    }

    /// Adds those of `specs` that it lacks.
    pub fn extend(&mut self, specs: &[Arc<BufferSpec>], is_compared: bool) -> Result<(), Error> {
        for (position, spec) in specs.iter().enumerate() {
            if self.0.get(position).is_none_or(|it| it.spec.id != spec.id) {
                let mut held = Held {
                    spec: Arc::clone(spec),
                    buffer: Arc::new(spec.create()?),
                    journal: None,
                };
                held.journal = held.new_journal().filter(|_| is_compared);
                self.0.insert(position, held);
            }
        }
        Ok(())
    }

    /// Takes what the last job has left in the named buffers of `other`, or `in_all` of them.
    pub fn adopt(&mut self, other: &Self, in_all: bool) -> Result<(), Error> {
        for (own, other) in self.0.iter_mut().zip(&other.0) {
            if own.spec.id == other.spec.id && (in_all || own.spec.name.is_some()) {
                for page in stored_words([own, other]) {
                    unshared(&mut own.buffer)?[page.clone()]
                        .copy_from_slice(&other.buffer.words()[page]);
                }
            }
        }
        Ok(())
    }

    /// Writes `bytes` at `offset` in a buffer, if it has that.
    pub fn store(&mut self, spec: &BufferSpec, offset: usize, bytes: &[u8]) -> Result<(), Error> {
        if let Some(held) = self.0.iter_mut().find(|it| it.spec.id == spec.id) {
            bytemuck::cast_slice_mut(unshared(&mut held.buffer)?)[offset..][..bytes.len()]
                .copy_from_slice(bytes);
        }
        Ok(())
    }

    pub fn position(&self, spec: &BufferSpec) -> usize {
        let found = self.0.binary_search_by_key(&spec.id, |it| it.spec.id);
        found.expect("a task's buffers include all that it names")
    }

    pub fn get(&self, spec: &BufferSpec) -> &Arc<Buffer> {
        &self.0[self.position(spec)].buffer
    }

    pub fn specs(&self) -> impl Iterator<Item = &BufferSpec> {
        self.0.iter().map(|it| &*it.spec)
    }

    pub fn regions(&mut self, bound: &Bound) -> Result<Vec<Region<'_>>, Error> {
        let mut regions = Vec::new();
        for (held, &address) in self.0.iter_mut().zip(&bound.addresses) {
            regions.push(Region {
                bytes: held.spec.size() as u32,
                writable: held.spec.writable
                    && bound
                        .stored
                        .as_ref()
                        .is_none_or(|it| it.contains(&held.spec.id)),
                journal: held.journal.as_ref(),
                ..Region::new(&held.spec.label, address, unshared(&mut held.buffer)?)
            });
        }
        Ok(regions)
    }

    /// The dwords of the buffer at `position` that may differ between the two, a page at a time.
    pub fn stored_words(both: [&Self; 2], position: usize) -> Vec<Range<usize>> {
        stored_words(both.map(|it| &it.0[position]))
    }

    /// Whether the launch has stored anything.
    pub fn has_stores(&self) -> bool {
        self.0.iter().any(|it| it.pages().next().is_some())
    }

    /// Whether that has changed anything.
    pub fn has_changes(&self) -> bool {
        let is_changed = |it: &Held| {
            it.pages()
                .any(|(page, old)| it.buffer.words()[page] != *old)
        };
        self.0.iter().any(is_changed)
    }

    /// Lends `run` the buffers as they were before the launch, and then puts its results back.
    pub fn again<T>(
        &mut self,
        run: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut earlier = Self::default();
        for held in &mut self.0 {
            let buffer = match &mut held.journal {
                Some(journal) => {
                    journal.exchange(unshared(&mut held.buffer)?);
                    std::mem::replace(&mut held.buffer, Buffer::zeroed(held.spec.ty, 0)?.into())
                }
                None if held.spec.writable => held.spec.create()?.into(),
                None => {
                    std::mem::replace(&mut held.buffer, Buffer::zeroed(held.spec.ty, 0)?.into())
                }
            };
            let spec = Arc::clone(&held.spec);
            earlier
                .0
                .push_mut(Held {
                    spec,
                    buffer,
                    journal: None,
                })
                .start_journal();
        }
        let result = run(&mut earlier);
        for (held, mut lent) in self.0.iter_mut().zip(earlier.0) {
            if let (Some(own), Some(later)) = (&mut held.journal, &mut lent.journal) {
                let words = unshared(&mut lent.buffer)?;
                later.exchange(words);
                own.exchange(words);
            } else if held.spec.writable {
                continue;
            }
            held.buffer = lent.buffer;
        }
        result
    }
}

fn stored_words(both: [&Held; 2]) -> Vec<Range<usize>> {
    let mut pages: Vec<_> = both
        .iter()
        .flat_map(|it| it.pages().map(|it| it.0))
        .collect();
    pages.sort_by_key(|it| it.start);
    pages.dedup();
    pages
}
