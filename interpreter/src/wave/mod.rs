//! One wavefront: its registers, and where each of its lanes is.
//!
//! Of the nodes where lanes wait, the first in the routine's order always runs next, for all the
//! lanes that wait there.

mod access;
mod buffer;
mod cross_lane;
mod graphics;
mod image;
mod promises;
mod races;
mod sample;
mod step;
mod texel;

use std::sync::atomic::Ordering::Relaxed;

use cranelift_entity::EntityRef;

use super::bounds::Bounding;
use super::bounds::affine::Forms;
use super::group::{Group, Launch};
use super::influence::Influence;
use super::memory::{Memory, Private, raise, resolve};
use super::program::{Action, Edge, Exit, Extent, Graphics, Moves, Node, Operand, Program, Slot};
use super::register::{LANES, Mask, Register, lanes};
use super::report::{Fault, FaultKind, Stop};
use super::stage::WaveMarks;
use wavestep_ir::{AddressSpace, FunctionId, Location};
use wavestep_job::{WaveOutputs, whole_quads};

/// How many instructions a wavefront runs before others get a turn, since it could be waiting for them.
const TIME_SLICE: u64 = 10_000;
/// After this many polls in a turn, a wavefront is taken to wait for another work-group.
const PATIENCE: u32 = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    Ready,
    AtBarrier,
    Finished,
}

/// A call in progress.
struct Frame {
    function: FunctionId,
    /// The lanes that made the call.
    lanes: Mask,
    /// The running node, its next step, and the lanes that run it.
    node: usize,
    step: usize,
    active: Mask,
    /// The nodes where other lanes wait, last first.
    waiting: Vec<(usize, Mask)>,
    /// The branches that lanes passed on an open condition, until they reach the join.
    undecided: Vec<(usize, Mask)>,
    /// The height of private memory at the call.
    stack: u64,
    /// The wavefront's count of calls at this one, which tells it from any other.
    serial: u64,
}

/// A wavefront's slots. They are boxed so that a result can trade places with the old value.
struct Registers<'a> {
    program: &'a Program,
    #[expect(clippy::vec_box)]
    slots: Vec<Box<Register>>,
    zeros: Register,
}

impl Registers<'_> {
    #[inline(always)]
    fn get(&self, operand: Operand) -> &Register {
        match operand {
            Operand::Slot(slot) => &self.slots[slot.index()],
            Operand::Literal(literal) => &self.program.literals[literal],
        }
    }

    /// The first three operands, with zeros for any that are missing.
    #[inline(always)]
    fn first_three(&self, args: &[Operand]) -> [&Register; 3] {
        let zeros = &self.zeros;
        match *args {
            [a, b] => [self.get(a), self.get(b), zeros],
            [a, b, c, ..] => [self.get(a), self.get(b), self.get(c)],
            [a] => [self.get(a), zeros, zeros],
            [] => [zeros; 3],
        }
    }

    fn copy(&mut self, to: Slot, from: Operand, mask: Mask) {
        match from {
            Operand::Literal(from) => {
                self.slots[to.index()].copy(&self.program.literals[from], mask)
            }
            Operand::Slot(from) => {
                if let Ok([to, from]) = self.slots.get_disjoint_mut([to.index(), from.index()]) {
                    to.copy(from, mask);
                }
            }
        }
    }
}

pub(super) struct Wave<'a> {
    launch: &'a Launch<'a>,
    registers: Registers<'a>,
    /// Where a step puts its result.
    result: Box<Register>,
    private: Private,
    frame: Frame,
    callers: Vec<Frame>,
    calls: u64,
    /// Its number within its group.
    index: u32,
    /// The lanes that hold work-items.
    present: Mask,
    pub state: State,
    pub instructions: u64,
    /// How many barriers it has reached.
    barriers: u32,
    /// The addresses and values of its last few atomic or volatile reads of global memory.
    last_reads: [(u64, u64); 8],
    /// How many reads have repeated one of those.
    polls: u32,
    forms: Forms,
    /// The lanes whose values get such forms.
    focus: Mask,
    /// Where the last step or terminator was read.
    location: Option<Location>,
    /// The channels of the last texel or formatted element.
    texel: Vec<Register>,
    /// Its exports so far, and the lanes whose stores count.
    pub outputs: WaveOutputs,
    pub marks: WaveMarks,
}

impl Frame {
    fn new(function: FunctionId, lanes: Mask, stack: u64) -> Self {
        Self {
            function,
            lanes,
            node: 0,
            step: 0,
            active: lanes,
            waiting: Vec::new(),
            undecided: Vec::new(),
            stack,
            serial: 0,
        }
    }
}

impl<'a> Wave<'a> {
    pub fn new(launch: &'a Launch<'a>) -> Self {
        let program = launch.program;
        let slots = vec![Box::new(Register::zeros()); program.slots];
        Self {
            launch,
            registers: Registers {
                program,
                slots,
                zeros: Register::zeros(),
            },
            result: Box::new(Register::zeros()),
            private: Private::default(),
            frame: Frame::new(launch.dispatch.kernel, 0, 0),
            callers: Vec::new(),
            calls: 0,
            index: 0,
            present: 0,
            state: State::Finished,
            instructions: 0,
            barriers: 0,
            last_reads: Default::default(),
            polls: 0,
            forms: Forms::default(),
            focus: Mask::MAX,
            location: None,
            texel: vec![Register::zeros(); 4],
            outputs: WaveOutputs::default(),
            marks: WaveMarks::default(),
        }
    }

    /// Starts the kernel for this wavefront's share of a group's work-items.
    pub fn start(&mut self, group: &Group, index: u32) {
        self.index = index;
        self.present = group.lanes(index);
        self.outputs.live = self.present;
        if let Some(inputs) = self.inputs(group) {
            let has_helpers = self.launch.runs_helpers && !inputs.quads.is_empty();
            self.present = inputs.live | (u64::from(has_helpers) * whole_quads(inputs.live));
            self.outputs.live = inputs.live;
            let focus = self.launch.options.focus.get(group.number as usize);
            self.focus = focus.copied().unwrap_or(0);
        }
        self.frame = Frame::new(self.launch.dispatch.kernel, self.present, 0);
        self.callers.clear();
        self.barriers = 0;
        self.last_reads = Default::default();
        self.polls = 0;
        self.forms.clear();
        (self.private.height, self.state, self.instructions) = (0, State::Ready, 0);
    }

    /// Runs until a barrier, the end of the kernel, or the end of its turn.
    pub fn run(&mut self, group: &Group) -> Result<(), Box<Fault>> {
        self.advance(group).map_err(|stop| self.fault(group, stop))
    }

    /// Whether it seems to wait for another work-group. Asking starts the count of polls again.
    pub fn take_waiting(&mut self) -> bool {
        let is_waiting = self.polls >= PATIENCE;
        self.polls %= PATIENCE;
        is_waiting
    }

    /// Its number within the launch.
    fn number(&self, group: &Group) -> u64 {
        group.first_wave + u64::from(self.index)
    }

    /// Says where `stop` happened.
    pub fn fault(&self, group: &Group, stop: Stop) -> Box<Fault> {
        let lane = stop.lane.or(lanes(self.frame.active).next()).unwrap_or(0) as u32;
        Box::new(Fault {
            kind: stop.kind,
            message: stop.message,
            function: self.launch.module.functions[self.frame.function]
                .name
                .clone(),
            location: self.location,
            group: group.id,
            work_item: group.work_item(self.index * LANES as u32 + lane),
            wave: self.number(group),
            lane,
            stray: stop.stray,
        })
    }

    fn memory<'b>(&'b self, group: &'b Group) -> Memory<'b> {
        Memory {
            global: self.launch.global,
            local: &group.local,
            private: &self.private,
        }
    }

    fn is_bounding(&self) -> bool {
        self.launch.options.bounding != Bounding::None
    }

    fn node(&self, index: usize) -> &'a Node {
        &self.launch.program.routines[self.frame.function].nodes[index]
    }

    fn advance(&mut self, group: &Group) -> Result<(), Stop> {
        let turn_ends = self.instructions + TIME_SLICE;
        'nodes: while self.state == State::Ready {
            if self.frame.active == 0 {
                self.next_node(group);
                continue;
            }
            let node = self.node(self.frame.node);
            if self.frame.step == 0 {
                if self.instructions > turn_ends || self.polls >= PATIENCE {
                    return Ok(());
                }
                self.count(node)?;
            }
            for step in &node.steps[self.frame.step..] {
                self.frame.step += 1;
                self.location = step.location;
                if let Action::Compute(_) = step.action {
                    self.step(group, step)?;
                    continue;
                }
                match step.action {
                    Action::Call(callee) => self.call(callee, &step.args)?,
                    Action::Barrier => {
                        self.barriers = self.barriers.wrapping_add(1);
                        self.halt(State::AtBarrier)?;
                    }
                    Action::EndWave => self.halt(State::Finished)?,
                    Action::Graphics(Graphics::Discard { .. }) => self.step(group, step)?,
                    _ if self.frame.active & !self.outputs.live != 0 => {
                        self.step_with_helpers(group, step)?;
                        continue;
                    }
                    _ => {
                        self.step(group, step)?;
                        continue;
                    }
                }
                continue 'nodes;
            }
            self.location = node.location;
            self.leave(group, node)?;
            self.next_node(group);
        }
        Ok(())
    }

    fn count(&mut self, node: &Node) -> Result<(), Stop> {
        self.instructions += node.instructions;
        let budget = self.launch.options.budget;
        if self.instructions <= budget {
            return Ok(());
        }
        self.location = node.location;
        Err(Stop::new(
            FaultKind::Budget,
            format!("a wavefront ran more than {budget} instructions"),
        ))
    }

    /// Stops the whole wavefront, which must all be here.
    fn halt(&mut self, state: State) -> Result<(), Stop> {
        match (lanes(self.present & !self.frame.active).next(), state) {
            (None, _) => self.state = state,
            (Some(lane), State::AtBarrier) => {
                let message =
                    "a work-item does not reach the barrier with the rest of its wavefront";
                return Err(Stop::new(FaultKind::DivergentBarrier, message).in_lane(lane));
            }
            (Some(_), _) => {
                return Err(Stop::unsupported("`llvm.amdgcn.endpgm` in only some lanes"));
            }
        }
        Ok(())
    }

    fn call(&mut self, callee: FunctionId, args: &[Operand]) -> Result<(), Stop> {
        if self
            .callers
            .iter()
            .chain([&self.frame])
            .any(|frame| frame.function == callee)
        {
            let name = &self.launch.module.functions[callee].name;
            return Err(Stop::unsupported(&format!("recursion, here of `@{name}`,")));
        }
        for (&param, &arg) in self.launch.program.routines[callee].params.iter().zip(args) {
            self.registers.copy(param, arg, Mask::MAX);
        }
        self.calls += 1;
        let frame = Frame {
            serial: self.calls,
            ..Frame::new(callee, self.frame.active, self.private.height)
        };
        self.callers.push(std::mem::replace(&mut self.frame, frame));
        Ok(())
    }

    /// Sends the active lanes on their ways.
    fn leave(&mut self, group: &Group, node: &Node) -> Result<(), Stop> {
        let active = self.frame.active;
        match &node.exit {
            Exit::Jump(edge) => self.follow(edge, active),
            Exit::Branch(condition, [if_true, if_false]) => {
                self.decide(group, *condition)?;
                let truth = self.registers.get(*condition).bits.truth();
                self.follow(if_true, active & truth);
                self.follow(if_false, active & !truth);
            }
            Exit::Switch(selector, cases, edges) => {
                self.decide(group, *selector)?;
                let (selector, mut taken) = (self.registers.get(*selector), vec![0; edges.len()]);
                for lane in lanes(active) {
                    let case = cases.binary_search_by_key(&selector.get(lane).bits, |case| case.0);
                    taken[case.map_or(0, |case| cases[case].1)] |= 1 << lane;
                }
                edges
                    .iter()
                    .zip(taken)
                    .for_each(|(edge, mask)| self.follow(edge, mask));
            }
            Exit::Return(moves) => self.copy_all(moves, active),
            Exit::Unreachable => {
                return Err(Stop::new(
                    FaultKind::Unreachable,
                    "`unreachable` is reached",
                ));
            }
        }
        Ok(())
    }

    /// [`Self::steer_lanes_by`] for the active lanes.
    fn steer_by(&self, group: &Group, value: &Register, what: &str) -> Result<(), Stop> {
        self.steer_lanes_by(group, value, self.frame.active, what)
    }

    /// Checks a value that decides `what` for the lanes of `mask`.
    ///
    /// Poison from arithmetic is only noted, and its likely bits are used: libclc indexes tables by
    /// conversions that are out of range, and then discards what it read.
    fn steer_lanes_by(
        &self,
        group: &Group,
        value: &Register,
        mask: Mask,
        what: &str,
    ) -> Result<(), Stop> {
        for lane in lanes((value.marks.poison | value.marks.unusual) & mask) {
            let datum = value.get(lane);
            let stop = || {
                let cause = if datum.poison { "poison" } else { "undef" };
                Stop::new(
                    FaultKind::UndefinedValue,
                    format!("{what} depends on {cause}"),
                )
                .in_lane(lane)
            };
            if datum.undef != 0 {
                return Err(stop());
            }
            if datum.poison {
                self.launch
                    .poison_use
                    .note(self.number(group), || self.fault(group, stop()));
            }
        }
        Ok(())
    }

    /// Checks what a branch depends on.
    fn decide(&mut self, group: &Group, condition: Operand) -> Result<(), Stop> {
        let condition = self.registers.get(condition);
        let active = self.frame.active;
        let branch = self.frame.node;
        self.steer_by(group, condition, "a branch")?;
        let open = condition.marks.open_bits() & active;
        if open != 0 {
            match self
                .frame
                .undecided
                .iter_mut()
                .find(|(node, _)| *node == branch)
            {
                Some((_, mask)) => *mask |= open,
                None => self.frame.undecided.push((branch, open)),
            }
            if self.influence(branch).decides_output {
                self.marks.uncertain |= open;
            }
            // Other wavefronts may read shared memory before these lanes reach the join.
            for &(space, object) in &self.influence(branch).stores {
                if space != AddressSpace::PRIVATE {
                    self.open_memory(group, (space, object), open & self.outputs.live, "a branch");
                }
            }
        }
        Ok(())
    }

    fn influence(&self, branch: usize) -> &'a Influence {
        let program = self.launch.program;
        let routine = &program.routines[self.frame.function];
        routine.nodes[branch]
            .influence
            .get_or_init(|| Influence::of(program, routine, branch))
    }

    /// Notes that because of `cause` the lanes of `mask` could have stored anywhere in an object or space.
    fn open_memory(&self, group: &Group, (space, object): Extent, mask: Mask, cause: &str) {
        if mask == 0 {
            return;
        }
        let memory = self.memory(group);
        let is_per_lane = matches!(space, AddressSpace::PRIVATE | AddressSpace::FLAT);
        for lane in lanes(mask).take(if is_per_lane { LANES } else { 1 }) {
            match object.map(|object| self.registers.get(object).bits.at(lane)) {
                Some(address) => memory.open_object(resolve(space, address), lane),
                None => memory.open_space(space, lane),
            }
        }
        if !matches!(space, AddressSpace::PRIVATE | AddressSpace::LOCAL) {
            self.launch.open_control.note(self.number(group), || {
                let stop = Stop::new(
                    FaultKind::OpenChoice,
                    format!("{cause} depends on a choice that the IR leaves open"),
                );
                self.fault(group, stop.in_lane(mask.trailing_zeros() as usize))
            });
        }
    }

    fn copy_all(&mut self, moves: &Moves, mask: Mask) {
        let mask = if mask == self.frame.lanes {
            Mask::MAX
        } else {
            mask
        };
        moves
            .iter()
            .for_each(|&(to, from)| self.registers.copy(to, from, mask));
    }

    fn follow(&mut self, edge: &Edge, mask: Mask) {
        if mask == 0 {
            return;
        }
        edge.branch.inspect(|&it| raise(&self.launch.branches[it]));
        self.copy_all(&edge.moves, mask);
        let waiting = &mut self.frame.waiting;
        match waiting.binary_search_by(|(node, _)| edge.target.cmp(node)) {
            Ok(index) => waiting[index].1 |= mask,
            Err(index) => waiting.insert(index, (edge.target, mask)),
        }
    }

    /// Moves to the first node where lanes wait, or returns if there is none.
    fn next_node(&mut self, group: &Group) {
        let next = self.frame.waiting.pop();
        if !self.frame.undecided.is_empty() {
            self.join(group, next);
        }
        match next {
            Some((node, mask)) => {
                (self.frame.node, self.frame.step, self.frame.active) = (node, 0, mask)
            }
            None => {
                self.private.height = self.frame.stack;
                match self.callers.pop() {
                    Some(caller) => self.frame = caller,
                    None => self.state = State::Finished,
                }
            }
        }
    }

    /// Marks what open branches decided, for the lanes that arrive at a node or return.
    fn join(&mut self, group: &Group, arrival: Option<(usize, Mask)>) {
        let mut undecided = std::mem::take(&mut self.frame.undecided);
        undecided.retain_mut(|(branch, mask)| {
            let influence = self.influence(*branch);
            let joined = match arrival {
                Some((node, _)) if influence.join != Some(node) => return true,
                Some((_, arriving)) => *mask & arriving,
                None => *mask,
            };
            for slot in &influence.slots {
                self.registers.slots[slot.index()].marks.open |= joined;
            }
            for &(space, object) in &influence.stores {
                if matches!(space, AddressSpace::PRIVATE | AddressSpace::FLAT) {
                    self.open_memory(group, (space, object), joined, "a branch");
                }
            }
            *mask &= !joined;
            *mask != 0
        });
        self.frame.undecided = undecided;
    }

    /// Notes that an atomic's old value was taken as exact, though another work-item came later.
    fn note_misjudgment(&self) {
        self.launch.misjudged.store(true, Relaxed);
    }
}
