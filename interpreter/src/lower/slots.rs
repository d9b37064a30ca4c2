//! Lets values that live within one node share slots, which keeps a wavefront in the host's cache.

use cranelift_entity::{EntityRef, SecondaryMap};

use crate::program::{Action, Exit, Moves, Operand, Routine, Slot, Step};

/// Calls `visit` on each operand that a step reads.
fn step_reads(step: &mut Step, visit: &mut impl FnMut(&mut Operand)) {
    step.args.iter_mut().for_each(&mut *visit);
    if let Action::Store(to)
    | Action::Load(to)
    | Action::Atomic(to, ..)
    | Action::CopyBytes { to, .. }
    | Action::FillBytes(to) = &mut step.action
    {
        to.object.iter_mut().for_each(|it| visit(&mut it.start));
    }
}

/// Calls `visit` on each operand that an exit reads.
fn exit_reads(exit: &mut Exit, visit: &mut impl FnMut(&mut Operand)) {
    let (condition, moves): (_, Vec<&mut Moves>) = match exit {
        Exit::Jump(edge) => (None, vec![&mut edge.moves]),
        Exit::Branch(condition, edges) => (
            Some(condition),
            edges.iter_mut().map(|edge| &mut edge.moves).collect(),
        ),
        Exit::Switch(selector, _, edges) => (
            Some(selector),
            edges.iter_mut().map(|edge| &mut edge.moves).collect(),
        ),
        Exit::Return(moves) => (None, vec![moves]),
        Exit::Unreachable => (None, Vec::new()),
    };
    let sources = moves.into_iter().flatten().map(|(_, source)| source);
    condition.into_iter().chain(sources).for_each(visit);
}

/// Renumbers the results of steps, which were all temporaries from `first` on, with slots from `next`.
pub(super) fn assign(routine: &mut Routine, first: usize, next: &mut usize) {
    let temporary = |operand: &Operand| match *operand {
        Operand::Slot(slot) => slot.index().checked_sub(first).map(Slot::new),
        Operand::Literal(_) => None,
    };
    // The node that defines each temporary, how often it is read, and whether from elsewhere.
    let mut uses = SecondaryMap::<Slot, (usize, u32, bool)>::new();
    for (index, node) in routine.nodes.iter_mut().enumerate() {
        for step in &node.steps {
            if let Some(result) = step.result.and_then(|slot| temporary(&Operand::Slot(slot))) {
                // Influence reads an object's pointer long after any step does.
                uses[result] = (index, 0, step.escapes);
            }
        }
        let mut count = |operand: &mut Operand| {
            if let Some(slot) = temporary(operand) {
                let (home, reads, escapes) = uses[slot];
                uses[slot] = (home, reads + 1, escapes || home != index);
            }
        };
        node.steps
            .iter_mut()
            .for_each(|step| step_reads(step, &mut count));
        exit_reads(&mut node.exit, &mut count);
    }
    let (mut assigned, mut free) = (SecondaryMap::<Slot, Option<Slot>>::new(), Vec::new());
    for node in &mut routine.nodes {
        for index in 0..=node.steps.len() {
            let mut rename = |operand: &mut Operand| {
                if let Some((old, new)) =
                    temporary(operand).and_then(|old| Some((old, assigned[old]?)))
                {
                    *operand = Operand::Slot(new);
                    uses[old].1 -= 1;
                    if let (_, 0, false) = uses[old] {
                        free.push(new);
                    }
                }
            };
            let Some(step) = node.steps.get_mut(index) else {
                exit_reads(&mut node.exit, &mut rename);
                break;
            };
            step_reads(step, &mut rename);
            let Some(old) = step.result.and_then(|slot| temporary(&Operand::Slot(slot))) else {
                continue;
            };
            let (_, reads, escapes) = uses[old];
            let new = if escapes { None } else { free.pop() }.unwrap_or_else(|| {
                *next += 1;
                Slot::new(*next - 1)
            });
            (assigned[old], step.result, step.escapes) = (Some(new), Some(new), escapes);
            if reads == 0 && !escapes {
                free.push(new);
                step.result
                    .take_if(|_| matches!(step.action, Action::Atomic(..)));
            }
        }
    }
}
