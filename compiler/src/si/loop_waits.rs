//! Moves a loop's waits for vector memory to before it, where it makes no such access itself.
//!
//! Needs: the waits in place. In such a loop `vmcnt` and `expcnt` only fall, so one wait serves all turns.

use std::ops::RangeInclusive;

use wavestep_isa::si::{Encoding, Waitcnt};

use super::code::{Code, Line};
use super::waits::{asked_by, stricter, wait_instruction};

pub fn hoist_waits(code: &mut Code) {
    for blocks in innermost_loops(code) {
        let (before, body) = code.blocks[..=*blocks.end()].split_at_mut(*blocks.start());
        let is_counted = |line: &Line| {
            use Encoding::{Exp, Flat, Mimg, Mtbuf, Mubuf};
            matches!(
                line.instruction.encoding(),
                Exp | Flat | Mimg | Mtbuf | Mubuf
            )
        };
        if body.iter().flat_map(|block| &block.lines).any(is_counted) {
            continue;
        }
        let mut hoisted = Waitcnt::NONE;
        for block in body {
            block.lines.retain_mut(|line| {
                let Some(wait) = asked_by(line) else {
                    return true;
                };
                hoisted = stricter(
                    hoisted,
                    Waitcnt {
                        lgkm: Waitcnt::NONE.lgkm,
                        ..wait
                    },
                );
                let rest = wait_instruction(Waitcnt {
                    lgkm: wait.lgkm,
                    ..Waitcnt::NONE
                });
                rest.map(|rest| line.instruction = rest).is_some()
            });
        }
        let hoisted = wait_instruction(hoisted).map(|wait| Line::new(wait, None));
        before[blocks.start() - 1].lines.extend(hoisted);
    }
}

/// Those whose blocks follow each other, and are entered only from the block before them.
fn innermost_loops(code: &Code) -> Vec<RangeInclusive<usize>> {
    let mut sources = vec![Vec::new(); code.blocks.len()];
    for (from, block) in code.blocks.iter().enumerate() {
        block.successors().for_each(|to| sources[to].push(from));
    }
    let (mut loops, mut free) = (Vec::new(), 1);
    for (last, block) in code.blocks.iter().enumerate() {
        let Some(first) = block.successors().filter(|&to| to <= last).max() else {
            continue;
        };
        let is_within = |from: &usize| (first - 1..=last).contains(from);
        if first >= free && sources[first..=last].iter().flatten().all(is_within) {
            loops.push(first..=last);
        }
        free = last + 1;
    }
    loops
}
