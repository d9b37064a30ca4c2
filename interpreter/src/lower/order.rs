//! The order in which waiting lanes get their turn, which is the rule for reconvergence.
//!
//! Blocks are in topological order, except that each loop is contiguous, with its header first and
//! a place to wait last. The header of an irreducible loop is its first block in reverse postorder.

use cranelift_entity::SecondaryMap;

use wavestep_ir::{Block, Cfg, Function};

#[derive(Clone, Copy)]
pub(super) enum Turn {
    Block(Block),
    /// The end of the loop with this header.
    LoopEnd(Block),
}

enum Work {
    /// Blocks in reverse postorder, still to be split into loops.
    Split(Vec<Block>),
    Take(Turn),
}

pub(super) fn turns(function: &Function) -> Vec<Turn> {
    let cfg = Cfg::new(function);
    let (mut turns, mut work) = (Vec::new(), vec![Work::Split(cfg.order().to_vec())]);
    let mut unclaimed = SecondaryMap::<Block, bool>::new();
    while let Some(next) = work.pop() {
        let blocks = match next {
            Work::Take(turn) => {
                turns.push(turn);
                continue;
            }
            Work::Split(blocks) => blocks,
        };
        blocks.iter().for_each(|&block| unclaimed[block] = true);
        let start = work.len();
        // Kosaraju: in this order, what reaches a block and is still unclaimed is its loop.
        for header in blocks {
            if !std::mem::take(&mut unclaimed[header]) {
                continue;
            }
            let (mut body, mut pending) = (Vec::new(), vec![header]);
            while let Some(block) = pending.pop() {
                for &from in cfg.predecessors(block) {
                    if std::mem::take(&mut unclaimed[from]) {
                        body.push(from);
                        pending.push(from);
                    }
                }
            }
            work.push(Work::Take(Turn::Block(header)));
            if !body.is_empty() || cfg.predecessors(header).contains(&header) {
                body.sort_by_key(|&block| cfg.rank(block));
                work.extend([Work::Split(body), Work::Take(Turn::LoopEnd(header))]);
            }
        }
        work[start..].reverse();
    }
    turns
}
