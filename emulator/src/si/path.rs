//! Blocks, paired with the history that leads into them.
//!
//! Which loads are outstanding and which hazards are open depends only on the instructions that a
//! wavefront has passed, not on its data. So the checks run once for each [`Visit`], and the
//! visits link up into a graph that later iterations and wavefronts follow at no cost.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use wavestep_isa::si::Opcode;
use wavestep_isa::texture::{Image, Shape};

use super::Setup;
use super::block::{Block, Unreadable};
use super::check::{History, Lookahead, Suspect};
use super::mode::Mode;
use super::wave::{Slot, Wave};
use crate::device::code_cache::CodeCache;
use crate::native::Chain;

/// The graph is forgotten when its visits cover this many instructions, which bounds its memory.
const MAX_INSTRUCTIONS: usize = 1 << 19;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct VisitId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Start {
    address: u64,
    mode: Mode,
    /// For an image instruction: its descriptor, and the shape in that.
    image: Option<(Slot, Option<Shape>)>,
}

/// A block, entered with one history.
#[derive(Clone, Default)]
pub(super) struct Visit {
    pub block: Arc<Block>,
    /// What may be wrong, by the position of the instruction concerned.
    pub suspects: Vec<(usize, Suspect)>,
    after: Rc<History>,
    /// Where it last fell through to, and where it last jumped to.
    next: [Option<(Start, VisitId)>; 2],
}

pub(super) struct Paths<'a> {
    setup: &'a Setup<'a>,
    /// The first is empty, and stands for the start of a wavefront.
    visits: Vec<Visit>,
    known: FxHashMap<(Start, Rc<History>), VisitId>,
    blocks: FxHashMap<Start, Arc<Block>>,
    code: &'a RefCell<CodeCache>,
    /// The visits that lead on to another.
    linked: Vec<VisitId>,
    /// The same links, for host code.
    pub chain: Chain,
    instructions: usize,
    lookahead: Lookahead,
    /// Whether any block so far has an LDS write that may be outstanding at a barrier.
    pub has_early_barrier: bool,
    pub may_poll: bool,
}

impl<'a> Paths<'a> {
    pub fn new(setup: &'a Setup<'a>, code: &'a RefCell<CodeCache>) -> Self {
        Self {
            setup,
            visits: vec![Visit::default()],
            known: FxHashMap::default(),
            blocks: FxHashMap::default(),
            code,
            linked: Vec::new(),
            chain: Chain::default(),
            instructions: 0,
            lookahead: Lookahead::default(),
            has_early_barrier: false,
            may_poll: false,
        }
    }

    #[inline(always)]
    pub fn visit(&mut self, id: VisitId) -> &mut Visit {
        &mut self.visits[id.0]
    }

    #[inline(always)]
    pub fn block_and_chain(&mut self, id: VisitId) -> (&Block, &mut Chain) {
        (&self.visits[id.0].block, &mut self.chain)
    }

    /// Where `wave` goes after the visit `from`, if one has gone there before.
    #[inline(always)]
    pub fn follow(&self, from: VisitId, wave: &Wave) -> Option<VisitId> {
        let mut links = self.visits[from.0].next.iter().flatten();
        links.find_map(|&(start, id)| {
            let is_same = (start.address, start.mode) == (wave.pc, wave.mode.semantic())
                && (start.image).is_none_or(|(slot, shape)| self.shape(wave, slot) == shape);
            is_same.then_some(id)
        })
    }

    fn shape(&self, wave: &Wave, descriptor: Slot) -> Option<Shape> {
        Image::shape_of(&wave.scalars.quad(descriptor), self.setup.variant.chip)
    }

    fn start(&mut self, wave: &Wave) -> Result<Start, Unreadable> {
        let mut start = Start {
            address: wave.pc,
            mode: wave.mode.semantic(),
            image: None,
        };
        if let Some(descriptor) = self.block(start)?.descriptor() {
            let slot = self.setup.variant.declared.slot(descriptor.index);
            start.image = Some((slot, self.shape(wave, slot)));
        }
        Ok(start)
    }

    /// Finds or makes the visit that follows `from`, and links the two.
    pub fn extend(&mut self, from: VisitId, wave: &Wave) -> Result<VisitId, Unreadable> {
        let last = self.visit(from).block.sites.last();
        let refetches =
            last.is_some_and(|it| it.0.opcode() == Opcode::SIcacheInv) && self.has_writable_code();
        if refetches {
            self.refetch();
        }
        let start = self.start(wave)?;
        let key = (start, Rc::clone(&self.visit(from).after));
        let id = match self.known.get(&key) {
            Some(&id) => id,
            None => {
                let visit = self.examine(start, History::clone(&key.1))?;
                let id = self.add(visit);
                self.known.insert(key, id);
                id
            }
        };
        if !refetches {
            let visit = self.visit(from);
            let was_linked = visit.next.iter().any(Option::is_some);
            visit.next[usize::from(start.address != visit.block.end)] = Some((start, id));
            self.linked.extend((!was_linked).then_some(from));
        }
        Ok(id)
    }

    fn has_writable_code(&self) -> bool {
        let mut regions = self.setup.launch.memory.regions().iter();
        regions.any(|it| it.executable && it.writable)
    }

    /// Keeps each visit's history, but finds the code that follows it afresh.
    pub fn refetch(&mut self) {
        self.known = FxHashMap::default();
        self.blocks = FxHashMap::default();
        self.lookahead = Lookahead::default();
        self.chain.unlink();
        while let Some(id) = self.linked.pop() {
            self.visit(id).next = [None; 2];
        }
    }

    fn add(&mut self, visit: Visit) -> VisitId {
        // A visit's history takes about as much room as this many instructions.
        self.instructions += visit.block.sites.len() + 8;
        self.visits.push(visit);
        VisitId(self.visits.len() - 1)
    }

    fn block(&mut self, start: Start) -> Result<Arc<Block>, Unreadable> {
        if let Some(block) = self.blocks.get(&start) {
            return Ok(Arc::clone(block));
        }
        let Setup {
            variant, launch, ..
        } = self.setup;
        let shape = start.image.and_then(|it| it.1);
        let block = self.code.borrow_mut().si.get(
            (*variant, start.address, start.mode.0, shape),
            &launch.memory,
            |_| true,
            |code, constants| {
                Block::new(variant, code, start.address, start.mode, shape, constants)
            },
        )?;
        self.has_early_barrier =
            self.has_early_barrier || self.lookahead.finds_early_barrier(self.setup, &block);
        self.may_poll |= block.may_poll;
        Ok(Arc::clone(self.blocks.entry(start).or_insert(block)))
    }

    fn examine(&mut self, start: Start, mut history: History) -> Result<Visit, Unreadable> {
        let block = self.block(start)?;
        let mut suspects = Vec::new();
        for (position, (site, _)) in block.sites.iter().enumerate() {
            let found = history.issue(&self.setup.variant, site, start.mode);
            suspects.extend(found.into_iter().map(|suspect| (position, suspect)));
        }
        Ok(Visit {
            block,
            suspects,
            after: Rc::new(history),
            next: [None; 2],
        })
    }

    pub fn is_full(&self) -> bool {
        self.instructions > MAX_INSTRUCTIONS
    }

    /// Forgets every visit but those in `live`, which get new ids.
    pub fn forget<'v>(&mut self, live: impl Iterator<Item = &'v mut VisitId>) {
        let mut old = std::mem::replace(self, Self::new(self.setup, self.code));
        for id in live {
            *id = self.add(Visit {
                next: [None; 2],
                ..old.visit(*id).clone()
            });
        }
    }
}
