//! Holds one thread's host code, and calls it.
//!
//! Code is gathered in plain memory and then copied to pages of its own, which are made executable
//! once they are no longer writable.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use memmap2::{Mmap, MmapMut};

use super::ir::Work;
use super::pad::{Link, Miss, Pad, Ring, Strip, Window};
use super::plan::Routine;
use super::x86::Reach;
use super::{Host, x86};
use crate::device::launch::Launch;
use crate::exec::rows::{Rows, Spare};

/// No more is translated once code and constants take this much.
const MAX_BYTES: usize = 16 << 20;
const PAGE: usize = 4096;
/// New code is mapped once it has been asked for so often, so that routines which get hot together
/// share their pages.
const PATIENCE: u32 = 8;

/// Takes the pad, the constants, the rows, the words, and an entry's address and number. Gives the
/// position of the part that is left to the caller.
#[cfg(target_arch = "x86_64")]
type Relay =
    unsafe extern "sysv64" fn(*mut Pad, *const Strip, *mut Spare, *mut u32, usize, usize) -> usize;
#[cfg(not(target_arch = "x86_64"))]
type Relay =
    unsafe extern "C" fn(*mut Pad, *const Strip, *mut Spare, *mut u32, usize, usize) -> usize;

#[derive(Clone, Copy)]
pub(super) struct RoutineId(usize);

/// What a routine may touch of a wavefront.
pub(crate) struct Frame<'a> {
    pub rows: &'a mut Rows,
    pub words: &'a mut [u32],
    pub rings: &'a mut [Ring],
    pub lds: &'a mut [u32],
    pub scratch: &'a mut [u32],
    pub taint: Taint<'a>,
    /// Without one, every branch is left to the caller.
    pub chain: Option<&'a mut Chain>,
}

/// What was never written.
#[derive(Default)]
pub(crate) struct Taint<'a> {
    /// By register.
    pub lanes: &'a mut [u64],
    /// Whether any may be in LDS, and in scratch memory.
    pub memories: [bool; 2],
}

/// A graph of nodes, each of which runs a routine. The caller numbers them.
#[derive(Default)]
pub(crate) struct Chain {
    /// Where a run starts, and then where it has stopped.
    pub node: usize,
    /// How many instructions a run may count before it must stop, and then how many are left.
    pub room: u64,
    /// For each node, where its branch falls through to and where it jumps to.
    links: Vec<[Link; 2]>,
    /// The [`Native`] whose code they name, and the most that any of that reaches.
    owner: u64,
    reach: Reach,
}

struct Compiled {
    /// Its address, once it is mapped.
    start: Option<usize>,
    /// For each part that is worth a call, its distance from that.
    entries: Box<[Option<u32>]>,
    /// The number of the first entry among all routines'.
    first_entry: usize,
    constants: Box<[Strip]>,
    reach: Reach,
    /// The runs for which it is passed over.
    rest: u32,
}

pub(crate) struct Native {
    /// No other has it.
    identity: u64,
    routines: Vec<Compiled>,
    pages: Vec<Mmap>,
    relay: Option<Relay>,
    /// Code that is not yet mapped, and where each of the last routines starts in it.
    pending: Vec<u8>,
    starts: Vec<usize>,
    bytes: usize,
    next_window: usize,
    pad: Option<Box<Pad>>,
    /// The launch whose memory the pad's windows show.
    launch: u64,
}

impl Default for Native {
    fn default() -> Self {
        static IDENTITIES: AtomicU64 = AtomicU64::new(1);
        Self {
            identity: IDENTITIES.fetch_add(1, Relaxed),
            routines: Vec::new(),
            pages: Vec::new(),
            relay: None,
            pending: Vec::new(),
            starts: Vec::new(),
            bytes: 0,
            next_window: 0,
            pad: None,
            launch: 0,
        }
    }
}

impl Native {
    pub fn is_full(&self) -> bool {
        self.bytes > MAX_BYTES
    }

    pub(super) fn compile(
        &mut self,
        works: &[Work<'_>],
        active: u16,
        host: Host,
    ) -> Option<RoutineId> {
        if self.is_full() || works.iter().all(|it| matches!(it, Work::Steps)) {
            return None;
        }
        let code = x86::compile(works, active, host.extension, &mut self.next_window);
        self.bytes += code.bytes.len() + size_of_val(&*code.constants);
        self.starts.push(self.pending.len());
        self.pending.extend(code.bytes);
        self.pending
            .resize(self.pending.len().next_multiple_of(32), 0);
        self.routines.push(Compiled {
            start: None,
            entries: code.entries.into(),
            first_entry: self
                .routines
                .last()
                .map_or(0, |it| it.first_entry + it.entries.len()),
            constants: code.constants.into(),
            reach: code.reach,
            rest: if host.is_forced { 0 } else { PATIENCE },
        });
        Some(RoutineId(self.routines.len() - 1))
    }

    /// Where the host allows no executable pages, the steps remain.
    #[cold]
    #[expect(unsafe_code, reason = "bytes become a function")]
    fn map_pending(&mut self) -> std::io::Result<()> {
        if self.relay.is_none() {
            static CODE: LazyLock<Vec<u8>> = LazyLock::new(x86::relay);
            let pages = executable(&CODE)?;
            // SAFETY: it is a function of this type, and `self.pages` keeps it mapped for as long
            // as `self.relay` has the pointer.
            self.relay = Some(unsafe { std::mem::transmute::<*const u8, Relay>(pages.as_ptr()) });
            self.pages.push(pages);
        }
        let pages = executable(&self.pending)?;
        let first = self.routines.len() - self.starts.len();
        for (routine, start) in self.routines[first..].iter_mut().zip(self.starts.drain(..)) {
            routine.start = Some(pages[start..].as_ptr().expose_provenance());
        }
        self.pages.push(pages);
        self.pending.clear();
        self.bytes += PAGE;
        Ok(())
    }

    /// Has the branch of the node `from`, when it `is_taken` or else when it is not, go on to `to`,
    /// which runs `routine`.
    pub fn link(
        &self,
        chain: &mut Chain,
        from: usize,
        is_taken: bool,
        to: usize,
        routine: &Routine,
    ) {
        let Some(compiled) = routine.id.map(|it| &self.routines[it.0]) else {
            return;
        };
        let (Some(start), Some(&Some(entry))) = (compiled.start, compiled.entries.first()) else {
            return;
        };
        if std::mem::replace(&mut chain.owner, self.identity) != self.identity {
            chain.unlink();
        }
        chain.reach = chain.reach.max(compiled.reach);
        chain
            .links
            .resize(chain.links.len().max(from.max(to) + 1), Default::default());
        chain.links[from][usize::from(is_taken)] = Link {
            code: start + entry as usize,
            constants: compiled.constants.as_ptr().expose_provenance(),
            node: to,
        };
    }

    /// Runs `routine` from the part at `position`, and then any that are linked to it. Gives the
    /// position, in the last of them, of the first part that is not done.
    #[inline(always)]
    #[expect(unsafe_code, reason = "it calls host code")]
    pub fn run(
        &mut self,
        routine: &Routine,
        position: usize,
        mut frame: Frame<'_>,
        launch: &Launch<'_>,
    ) -> usize {
        let Some(RoutineId(id)) = routine.id else {
            return position;
        };
        let Some(&Some(entry)) = self.routines[id].entries.get(position) else {
            return position;
        };
        if self.routines[id].start.is_none() || self.launch != launch.id {
            self.prepare(id, launch);
        }
        let compiled = &self.routines[id];
        let (Some(relay), Some(start), Some(pad)) =
            (self.relay, compiled.start, self.pad.as_deref_mut())
        else {
            return position;
        };
        let rows = frame.rows.as_mut_slice();
        let has = Reach {
            rows: rows.len(),
            words: frame.words.len(),
            rings: frame.rings.len(),
            tainted_lanes: frame.taint.lanes.len(),
        };
        assert!(compiled.reach.is_within(has));
        let is_usable = |it: &&mut Chain| {
            it.owner == self.identity && it.node < it.links.len() && it.reach.is_within(has)
        };
        let chain = frame.chain.take().filter(is_usable);
        (pad.links, pad.node, pad.room) = match &chain {
            Some(it) => (it.links.as_ptr().expose_provenance(), it.node, it.room),
            None => (0, 0, 0),
        };
        let describe = |words: &mut [u32]| {
            [
                words.as_mut_ptr().expose_provenance(),
                size_of_val(words).min(1 << 31),
            ]
        };
        pad.private = [describe(frame.lds), describe(frame.scratch)];
        pad.rings = frame.rings.as_mut_ptr().expose_provenance();
        pad.tainted_lanes = frame.taint.lanes.as_mut_ptr().expose_provenance();
        pad.tainted_memories = frame.taint.memories.map(u64::from);
        // SAFETY: the entry and each link are code of `x86::compile`, which `self.pages` keeps mapped.
        // The host has the code's extension, since a `Host` named it. The code stays within its
        // `Reach`, and only exchanges rows for the pad's. It reads links only while there is room, and
        // each names a node that has some. It tests each offset against the sizes above or a window's,
        // and the windows are of the memory of `launch`, which is borrowed. That is only read, in
        // aligned dwords, which x86 reads as atomics.
        let position = unsafe {
            relay(
                pad,
                compiled.constants.as_ptr(),
                rows.as_mut_ptr(),
                frame.words.as_mut_ptr(),
                start + entry as usize,
                compiled.first_entry + position,
            )
        };
        if let Some(chain) = chain {
            (chain.node, chain.room) = (pad.node, pad.room);
        }
        if pad.miss.lanes != 0 {
            move_window(pad, launch);
        }
        position
    }

    #[cold]
    fn prepare(&mut self, id: usize, launch: &Launch<'_>) {
        let pad = self.pad.get_or_insert_with(Pad::new);
        if std::mem::replace(&mut self.launch, launch.id) != launch.id {
            pad.windows.fill(Window::default());
        }
        let routine = &mut self.routines[id];
        if routine.rest > 0 {
            routine.rest -= 1;
        } else if routine.start.is_none() && self.map_pending().is_err() {
            self.routines[id].rest = u32::MAX;
        }
    }
}

impl Chain {
    pub fn unlink(&mut self) {
        self.links.clear();
    }
}

/// Shows the load that has missed the memory that it wanted.
#[cold]
fn move_window(pad: &mut Pad, launch: &Launch<'_>) {
    let Miss {
        address,
        lanes,
        window,
    } = pad.miss;
    let [low, high] = address.map(|it| u64::from(it.0[lanes.trailing_zeros() as usize]));
    pad.windows[window as usize] = window_at(launch, high << 32 | low).unwrap_or_default();
    pad.miss.lanes = 0;
}

fn executable(code: &[u8]) -> std::io::Result<Mmap> {
    let mut pages = MmapMut::map_anon(code.len())?;
    pages.copy_from_slice(code);
    pages.make_exec()
}

fn window_at(launch: &Launch<'_>, address: u64) -> Option<Window> {
    const LOW_BITS: u64 = (1 << 31) - 1;
    let region = launch
        .memory
        .below(address)
        .filter(|it| address < it.end())?;
    let start = region.address.max(address & !LOW_BITS);
    let end = (region.end() & !3).min((address | LOW_BITS) + 1);
    let index = |address: u64| (address - region.address) as usize / 4;
    let words = region.words.get(index(start)..index(end))?;
    Some(Window {
        address: start,
        size: size_of_val(words) as u64,
        host: words.as_ptr().expose_provenance(),
    })
}
