//! Makes a [`Program`] of a kernel. Nothing is simplified, so that the result stays a witness.

mod access;
mod graphics;
mod image;
mod instruction;
mod intrinsic;
mod order;
mod pointers;
mod promises;
mod provenance;
mod slots;

use std::sync::OnceLock;

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use self::order::Turn;
use self::provenance::Provenance;
use super::lane::{Environment, Kind};
use super::launch::{Dispatch, Options};
use super::memory::globals::{Placement, call_tree};
use super::program::{
    Action, Edge, Exit, Extent, Literal, Moves, Node, Object, Operand, Program, Routine, Slot,
    Step, Transfer,
};
use super::register::{Datum, Register};
use super::samples::Subject;
use wavestep_ir::{
    AddressSpace, Block, Constant, Function, FunctionId, Location, Module, Op, Promised, Scalar,
    Terminator, Type, Value,
};

/// The results of steps are numbered from here until [`slots::assign`] gives them slots.
const FIRST_TEMPORARY: usize = 1 << 30;

/// The most scalars in all the values of a kernel, and the most members in one value.
const MAX_SCALARS: usize = 1 << 22;
const MAX_MEMBERS: usize = 1 << 14;

/// The scalars of a value, in order.
type Scalars = SmallVec<[Operand; 4]>;

/// Fails with the name of what is too large to run.
pub(super) fn lower(
    module: &Module,
    dispatch: &Dispatch,
    placement: &Placement,
    options: &Options,
) -> Result<Program, &'static str> {
    let functions = call_tree(module, dispatch.kernel);
    let kernel = &module.functions[dispatch.kernel];
    let mut lowering = Lowering {
        module,
        dispatch,
        placement,
        program: Program {
            routines: SecondaryMap::new(),
            literals: PrimaryMap::new(),
            slots: 0,
            branches: 0,
            order_may_show: false,
            storage_images: Vec::new(),
            shared_stores: FxHashSet::default(),
        },
        literals: FxHashMap::default(),
        leaves: FxHashMap::default(),
        function: kernel,
        is_kernel: true,
        takes_samples: !options.sampled.is_empty(),
        environment: Environment {
            strict: options.strict_fp,
            bounding: options.bounding,
            program_area: [dispatch.program_area.start, dispatch.program_area.end],
            ..Environment::default()
        },
        values: SecondaryMap::new(),
        provenance: Provenance::default(),
        objects: SecondaryMap::new(),
        temporaries: 0,
        steps: Vec::new(),
        location: None,
    };
    let mut scalars = 0;
    for &id in &functions {
        let function = &module.functions[id];
        for ty in function
            .values
            .values()
            .map(|inst| inst.ty)
            .chain([function.result])
        {
            scalars += lowering
                .learn(ty)
                .ok_or("a value with more than 16,384 members")?;
        }
        if scalars > MAX_SCALARS {
            return Err("a kernel with more than 4 million scalar values");
        }
        let params = function.params.iter().map(|param| function[param.value].ty);
        let params = params.flat_map(|ty| lowering.fresh_slots(ty)).collect();
        let results = lowering.fresh_slots(function.result);
        lowering.program.routines[id] = Routine {
            params,
            results,
            nodes: Vec::new(),
        };
    }
    for &id in functions
        .iter()
        .filter(|&&id| !module.functions[id].is_declaration())
    {
        lowering.routine(id);
    }
    let images = dispatch.textures.images.iter().map(|it| &it.1);
    for level in images
        .filter(|it| it.bytes.is_none())
        .flat_map(|it| &it.levels)
    {
        let extent = (AddressSpace::GLOBAL, Some(lowering.number(level.start)));
        lowering.program.storage_images.push(extent);
    }
    let mut program = lowering.program;
    program.shared_stores = shared_stores(&program);
    program.order_may_show = order_may_show(&program);
    Ok(program)
}

fn shared_stores(program: &Program) -> FxHashSet<Extent> {
    let nodes = program.routines.values().flat_map(|routine| &routine.nodes);
    let stores = nodes
        .flat_map(|node| &node.steps)
        .filter_map(|step| step.action.writes());
    // An object's start may not be computed yet where a lane is discarded.
    let is_shared =
        |to: &&Transfer| to.object.map_or(to.space, |it| it.space) != AddressSpace::PRIVATE;
    let extents = |to: &Transfer| {
        Transfer {
            object: None,
            ..*to
        }
        .extents(program)
    };
    stores.filter(is_shared).flat_map(extents).collect()
}

/// Whether any atomic's result is used, or any two updates might not commute.
fn order_may_show(program: &Program) -> bool {
    let nodes = program.routines.values().flat_map(|routine| &routine.nodes);
    let mut kinds = FxHashSet::default();
    for step in nodes.flat_map(|node| &node.steps) {
        if let Action::Atomic(transfer, update, ..) = step.action {
            match update.family() {
                Some(family) if step.result.is_none() => kinds.insert((family, transfer.width)),
                _ => return true,
            };
        }
    }
    kinds.len() > 1
}

/// A scalar or vector within a type, and its offset in bytes.
type Leaf = (Type, u64);

struct Lowering<'a> {
    module: &'a Module,
    dispatch: &'a Dispatch,
    placement: &'a Placement,
    program: Program,
    literals: FxHashMap<(u128, u128, bool, bool), Literal>,
    /// The leaves of each aggregate type that a value has.
    leaves: FxHashMap<Type, Vec<Leaf>>,

    function: &'a Function,
    is_kernel: bool,
    takes_samples: bool,
    environment: Environment,
    values: SecondaryMap<Value, Scalars>,
    provenance: Provenance,
    /// What each parameter or `alloca` points at, where that is an object of its own.
    objects: SecondaryMap<Value, Option<Object>>,
    temporaries: usize,
    /// The steps of the node being made.
    steps: Vec<Step>,
    location: Option<Location>,
}

impl Lowering<'_> {
    /// Notes the leaves of `ty` and counts its scalars, unless there are too many.
    fn learn(&mut self, ty: Type) -> Option<usize> {
        if matches!(ty, Type::Aggregate(_)) && !self.leaves.contains_key(&ty) {
            let (types, mut fuel) = (&self.module.types, MAX_MEMBERS as u64);
            let (mut leaves, mut pending) = (Vec::new(), vec![(ty, 0)]);
            while let Some((ty, at)) = pending.pop() {
                let Type::Aggregate(id) = ty else {
                    leaves.push((ty, at));
                    continue;
                };
                fuel = fuel.checked_sub(types.member_count(id))?;
                let members = (0..types.member_count(id))
                    .rev()
                    .filter_map(|index| types.member(id, index));
                pending.extend(members.map(|(ty, offset)| (ty, at + offset)));
            }
            self.leaves.insert(ty, leaves);
        }
        Some(self.leaves(ty).iter().map(|(ty, _)| ty.elements()).sum())
    }

    /// The leaves of a type that [`Self::learn`] has seen.
    fn leaves(&self, ty: Type) -> SmallVec<[Leaf; 2]> {
        match ty {
            Type::Void => SmallVec::new(),
            Type::Aggregate(_) => self.leaves[&ty].as_slice().into(),
            _ => smallvec::smallvec![(ty, 0)],
        }
    }

    /// The type of each scalar in a value.
    fn kinds(&self, ty: Type) -> SmallVec<[Kind; 4]> {
        let leaves = self.leaves(ty).into_iter();
        leaves
            .flat_map(|(ty, _)| std::iter::repeat_n(self.kind(ty), ty.elements()))
            .collect()
    }

    /// The type of a scalar, or of a vector's elements.
    fn kind(&self, ty: Type) -> Kind {
        let scalar = ty.scalar().unwrap_or(Scalar::Int(1));
        Kind {
            scalar,
            width: self.module.types.bits(scalar),
        }
    }

    fn fresh_slot(&mut self) -> Slot {
        self.program.slots += 1;
        Slot::new(self.program.slots - 1)
    }

    fn fresh_slots(&mut self, ty: Type) -> Vec<Slot> {
        self.kinds(ty).iter().map(|_| self.fresh_slot()).collect()
    }

    fn literal(&mut self, datum: Datum) -> Operand {
        let known = self
            .literals
            .entry((datum.bits, datum.undef, datum.poison, datum.open));
        Operand::Literal(
            *known.or_insert_with(|| self.program.literals.push(Register::splat(datum))),
        )
    }

    fn number(&mut self, bits: impl Into<u128>) -> Operand {
        self.literal(Datum::exact(bits.into()))
    }

    fn poison(&mut self) -> Operand {
        self.literal(Datum::POISON)
    }

    fn perform(&mut self, action: Action, args: &[Operand]) {
        let (args, location) = (args.into(), self.location);
        self.steps.push(Step {
            action,
            args,
            result: None,
            escapes: false,
            location,
        });
    }

    fn produce(&mut self, action: Action, args: &[Operand]) -> Operand {
        let slot = Slot::new(FIRST_TEMPORARY + self.temporaries);
        self.temporaries += 1;
        let (args, location) = (args.into(), self.location);
        self.steps.push(Step {
            action,
            args,
            result: Some(slot),
            escapes: false,
            location,
        });
        Operand::Slot(slot)
    }

    /// Stops any work-item that gets here, and gives a stand-in for a value of type `ty`.
    fn refuse(&mut self, feature: &str, ty: Type) -> Scalars {
        self.perform(Action::Unsupported(feature.into()), &[]);
        self.kinds(ty).iter().map(|_| self.poison()).collect()
    }

    fn scalars(&mut self, value: Value) -> Scalars {
        let inst = &self.function[value];
        let Op::Constant(constant) = &inst.op else {
            return self.values[value].clone();
        };
        let mut scalars = Scalars::new();
        self.constant(constant, inst.ty, &mut scalars);
        scalars
    }

    fn scalar(&mut self, value: Value) -> Operand {
        self.scalars(value)[0]
    }

    fn constant(&mut self, constant: &Constant, ty: Type, scalars: &mut Scalars) {
        let member = |index: usize| match constant {
            Constant::Elements(members) => &members[index],
            all_alike => all_alike,
        };
        match ty {
            Type::Void => {}
            Type::Scalar(scalar) => match self.placement.datum(self.module, constant, scalar) {
                Ok(datum) => scalars.push(self.literal(datum)),
                Err(global) => {
                    let name = &self.module.globals[global].name;
                    let feature = format!(
                        "`@{name}`, a global that is external, too large, or initialized outside global memory,"
                    );
                    scalars.extend(self.refuse(&feature, ty));
                }
            },
            Type::Vector(scalar, count) => {
                (0..count.into())
                    .for_each(|index| self.constant(member(index), Type::Scalar(scalar), scalars));
            }
            Type::Aggregate(id) => {
                let types = &self.module.types;
                for (index, (ty, _)) in (0..).map_while(|index| types.member(id, index)).enumerate()
                {
                    self.constant(member(index), ty, scalars);
                }
            }
        }
    }

    fn routine(&mut self, id: FunctionId) {
        let function = &self.module.functions[id];
        (self.function, self.is_kernel) = (function, id == self.dispatch.kernel);
        (self.environment.single, self.environment.other) =
            (function.denormals_f32, function.denormals_f64);
        (self.values, self.objects, self.temporaries) =
            (SecondaryMap::new(), SecondaryMap::new(), 0);
        self.provenance = Provenance::of(function);
        let turns = order::turns(function);
        let mut positions = Positions::default();
        for (position, &turn) in turns.iter().enumerate() {
            match turn {
                Turn::LoopEnd(header) => positions.loop_ends[header] = position,
                Turn::Block(block) => {
                    positions.blocks[block] = position;
                    for &phi in function.phis(block) {
                        self.values[phi] = self
                            .fresh_slots(function[phi].ty)
                            .into_iter()
                            .map(Operand::Slot)
                            .collect();
                    }
                }
            }
        }
        self.location = function.location;
        self.parameters(id);
        for value in function.params.iter().map(|it| it.value) {
            let given = std::mem::take(&mut self.values[value]);
            self.values[value] = self.promised(Promised::Value(value), function[value].ty, given);
        }
        let nodes = turns
            .into_iter()
            .map(|turn| self.node(id, turn, &positions))
            .collect();
        let routine = &mut self.program.routines[id];
        routine.nodes = nodes;
        slots::assign(routine, FIRST_TEMPORARY, &mut self.program.slots);
    }

    fn node(&mut self, id: FunctionId, turn: Turn, positions: &Positions) -> Node {
        let (Turn::Block(block) | Turn::LoopEnd(block)) = turn;
        let (function, data) = (self.function, &self.function[block]);
        let mut node = Node {
            steps: Vec::new(),
            exit: Exit::Jump(Edge {
                target: positions.blocks[block],
                moves: Moves::new(),
                branch: None,
            }),
            location: data.end,
            instructions: 0,
            phis: Vec::new(),
            influence: OnceLock::new(),
        };
        if let Turn::Block(_) = turn {
            let phis = function.phis(block);
            node.phis = phis.iter().flat_map(|&phi| self.phi_slots(phi)).collect();
            phis.iter().for_each(|&phi| self.sample(id, phi));
            for &value in &data.insts[phis.len()..] {
                self.location = function[value].location;
                let result = self.instruction(value);
                self.values[value] =
                    self.promised(Promised::Value(value), function[value].ty, result);
                self.sample(id, value);
            }
            self.location = data.end;
            node.exit = self.exit(id, block, positions);
            node.instructions = data.insts.len() as u64 + 1;
            node.steps = std::mem::take(&mut self.steps);
        }
        node
    }

    /// Pointers are left out, because a compiler chooses where variables lie.
    fn sample(&mut self, function: FunctionId, value: Value) {
        if !self.takes_samples {
            return;
        }
        let scalars = self
            .kinds(self.function[value].ty)
            .into_iter()
            .zip(self.scalars(value));
        for (element, (kind, scalar)) in (0..).zip(scalars) {
            if !matches!(kind.scalar, Scalar::Pointer(_)) {
                let subject = Subject {
                    function,
                    value,
                    element,
                };
                self.perform(Action::Sample(subject, kind.width), &[scalar]);
            }
        }
    }

    fn phi_slots(&self, phi: Value) -> Vec<Slot> {
        let slots = self.values[phi].iter().filter_map(|operand| match operand {
            Operand::Slot(slot) => Some(*slot),
            Operand::Literal(_) => None,
        });
        slots.collect()
    }

    fn exit(&mut self, id: FunctionId, block: Block, positions: &Positions) -> Exit {
        match &self.function[block].terminator {
            &Terminator::Jump(target) => Exit::Jump(self.edge(block, target, positions)),
            &Terminator::Branch(condition, targets) => Exit::Branch(
                self.scalar(condition),
                targets.map(|target| self.edge(block, target, positions)),
            ),
            Terminator::Switch {
                selector,
                cases,
                targets,
            } => {
                let (mut edges, mut indices) = (Vec::new(), FxHashMap::default());
                for &target in targets.iter().rev() {
                    indices.entry(target).or_insert_with(|| {
                        edges.push(self.edge(block, target, positions));
                        edges.len() - 1
                    });
                }
                let mut cases = Vec::from_iter(
                    cases
                        .iter()
                        .zip(targets)
                        .map(|(&case, target)| (case, indices[target])),
                );
                cases.sort_unstable();
                Exit::Switch(self.scalar(*selector), cases, edges)
            }
            Terminator::Return(value) => {
                let scalars = value.map(|value| self.scalars(value)).unwrap_or_default();
                let scalars = self.promised(Promised::Result, self.function.result, scalars);
                self.export_results(&scalars);
                Exit::Return(
                    self.program.routines[id]
                        .results
                        .iter()
                        .copied()
                        .zip(scalars)
                        .collect(),
                )
            }
            Terminator::Unreachable => Exit::Unreachable,
        }
    }

    fn edge(&mut self, from: Block, to: Block, positions: &Positions) -> Edge {
        let (function, mut moves) = (self.function, Moves::new());
        for &phi in function.phis(to) {
            let sources = function
                .incoming(phi, from)
                .map(|value| self.scalars(value));
            moves.extend(
                self.phi_slots(phi)
                    .into_iter()
                    .zip(sources.unwrap_or_default()),
            );
        }
        moves.retain(|&(slot, source)| source != Operand::Slot(slot));
        // Phis take their values all at once, so one that another reads is first set aside.
        let written: FxHashSet<_> = moves.iter().map(|&(slot, _)| Operand::Slot(slot)).collect();
        let mut aside = Moves::new();
        for (_, source) in moves
            .iter_mut()
            .filter(|(_, source)| written.contains(source))
        {
            let slot = self.fresh_slot();
            aside.push((slot, std::mem::replace(source, Operand::Slot(slot))));
        }
        aside.extend(moves);
        let goes_back = positions.blocks[to] <= positions.blocks[from];
        let target = if goes_back {
            positions.loop_ends[to]
        } else {
            positions.blocks[to]
        };
        let branch =
            (function[from].terminator.targets().len() > 1).then_some(self.program.branches);
        self.program.branches += usize::from(branch.is_some());
        Edge {
            target,
            moves: aside,
            branch,
        }
    }
}

/// The index of the node for each block, and for the end of each loop by its header.
#[derive(Default)]
struct Positions {
    blocks: SecondaryMap<Block, usize>,
    loop_ends: SecondaryMap<Block, usize>,
}
