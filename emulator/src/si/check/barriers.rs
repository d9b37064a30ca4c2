//! Finds the LDS writes that may still be outstanding at a barrier.
//!
//! Only the race check can tell whether another wavefront then reads such a write. That is slow,
//! so by default it starts at the first of them.

use rustc_hash::FxHashSet;
use wavestep_isa::si::{Opcode, Trait, Waitcnt};

use super::waits::Queue;
use crate::device::code_cache::fetch;
use crate::si::Setup;
use crate::si::block::{Block, Site, read};

/// A search that meets more instructions gives up, and takes a barrier to be among the rest.
const MAX_SEARCHED: usize = 1 << 14;

#[derive(Default)]
pub(in crate::si) struct Lookahead {
    /// The addresses from which every route waits for LDS, or ends, before any barrier.
    safe: FxHashSet<u64>,
}

fn writes_lds(site: &Site) -> bool {
    let writes = site.opcode().has(Trait::Store) || site.opcode().atomic().is_some();
    writes
        && matches!(
            Queue::of(&site.instruction),
            [Queue::Lds] | [_, Queue::FlatLds]
        )
}

impl Lookahead {
    /// Whether `block` has such a write.
    pub fn finds_early_barrier(&mut self, setup: &Setup<'_>, block: &Block) -> bool {
        let mut writes = block.sites.iter().filter(|it| writes_lds(&it.0));
        setup.variant.has_peers && writes.any(|it| self.reaches_barrier(setup, it.0.end()))
    }

    fn reaches_barrier(&mut self, setup: &Setup<'_>, start: u64) -> bool {
        let (mut pending, mut seen) = (vec![start], FxHashSet::default());
        while let Some(address) = pending.pop() {
            if self.safe.contains(&address) || !seen.insert(address) {
                continue;
            }
            let Ok(site) = read(
                &setup.variant,
                address,
                fetch(&setup.launch.memory, address, 2),
                None,
            ) else {
                continue;
            };
            match (site.opcode(), site.branch_target()) {
                (Opcode::SBarrier, _) => return true,
                _ if seen.len() > MAX_SEARCHED => return true,
                (Opcode::SEndpgm, _) => {}
                (Opcode::SWaitcnt, _) if Waitcnt::from_bits(site.immediate(0)).lgkm == 0 => {}
                (Opcode::SBranch, target) => pending.extend(target),
                (_, Some(target)) => pending.extend([target, site.end()]),
                (opcode, None) if opcode.has(Trait::Jumps) => return true,
                _ => pending.push(site.end()),
            }
        }
        self.safe.extend(seen);
        false
    }
}
