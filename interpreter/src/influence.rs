//! What a branch decides: all that could differ had its condition, which is open, come out otherwise.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::program::{Action, Exit, Extent, Graphics, Program, Routine, Slot};
use wavestep_ir::AddressSpace;

/// The effects of the nodes between a branch and the first that all its paths pass.
#[derive(Clone, Default)]
pub(crate) struct Influence {
    /// That node, or `None` where the paths meet only as the function returns.
    pub join: Option<usize>,
    /// The values that are defined on the way and may be read later.
    pub slots: Vec<Slot>,
    /// What may be stored to on the way, or after a discard that lies on it.
    pub stores: FxHashSet<Extent>,
    /// Whether a discard or an export lies on the way.
    pub decides_output: bool,
}

impl Influence {
    pub fn of(program: &Program, routine: &Routine, branch: usize) -> Self {
        let exit = routine.nodes.len();
        let targets = |node: usize| {
            let ends = &routine.nodes[node].exit;
            let returns = matches!(ends, Exit::Return(_)).then_some(exit);
            ends.edges().iter().map(|edge| edge.target).chain(returns)
        };
        // Every path from the branch leads into the frontier, so its last member is the join.
        let (mut frontier, mut between) = (BTreeSet::from_iter(targets(branch)), BTreeSet::new());
        while frontier.len() > 1
            && let Some(node) = frontier.pop_first()
        {
            between.insert(node);
            frontier.extend(targets(node).filter(|target| !between.contains(target)));
        }
        let join = frontier.pop_first().filter(|&node| node != exit);
        // A loop's phis are set on the way to its end, so the join may be one step further.
        let onward = join.and_then(|node| {
            routine.nodes[node]
                .exit
                .edges()
                .first()
                .filter(|_| routine.nodes[node].instructions == 0)
        });
        let joined = join.into_iter().chain(onward.map(|edge| edge.target));
        let mut influence = Self {
            join,
            ..Self::default()
        };
        influence
            .slots
            .extend(joined.flat_map(|node| &routine.nodes[node].phis));
        if join.is_none() {
            influence.slots.extend(&routine.results);
        }
        let mut actions = Vec::new();
        for node in between.iter().map(|&node| &routine.nodes[node]) {
            let escaping = node.steps.iter().filter(|step| step.escapes);
            influence.slots.extend(
                escaping
                    .filter_map(|step| step.result)
                    .chain(node.phis.iter().copied()),
            );
            actions.extend(node.steps.iter().map(|step| (&step.action, false)));
        }
        let mut called = FxHashSet::default();
        while let Some((action, in_callee)) = actions.pop() {
            match (action, action.writes()) {
                (_, Some(to)) => {
                    // A callee's own variables are gone when it returns.
                    let is_gone =
                        |it: &Extent| in_callee && matches!(it, (AddressSpace::PRIVATE, Some(_)));
                    let extents = to.extents(program).into_iter();
                    influence.stores.extend(extents.filter(|it| !is_gone(it)));
                }
                (&Action::Call(callee), _) if called.insert(callee) => {
                    let steps = program.routines[callee]
                        .nodes
                        .iter()
                        .flat_map(|node| &node.steps);
                    actions.extend(steps.map(|step| (&step.action, true)));
                }
                (Action::Graphics(Graphics::Discard { .. }), _) => {
                    influence.decides_output = true;
                    influence.stores.extend(&program.shared_stores);
                }
                (Action::Graphics(Graphics::Export { .. }), _) => influence.decides_output = true,
                // Other lanes would see the difference, and could store it anywhere.
                (Action::Lanes(_) | Action::EndWave, _) => {
                    influence.stores.insert((AddressSpace::FLAT, None));
                }
                _ => {}
            }
        }
        influence
    }
}
