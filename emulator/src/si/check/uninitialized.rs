//! Never-written values that reach a result, an address or a branch.
//!
//! Copying such bits is no fault, and neither is spilling them to scratch memory.

use std::sync::PoisonError;

use smallvec::SmallVec;
use wavestep_isa::si::{AtomicOp, Encoding, Opcode, Register, Trait};

use super::segment::{Segment, Spread};
use super::shadow::{FIRST_VGPR, Origin, Source, WaveShadows, number};
use super::waits::indexed_operands;
use crate::check::excuses::Excuses;
use crate::check::shadow::{MemoryShadow, Shadows, Unwritten};
use crate::exec::lanes::each_lane;
use crate::exec::problem::{Problem, Problems};
use crate::memory::access::{Space, Touch};
use crate::memory::transfer::{Action, extend};
use crate::native::Taint;
use crate::si::Setup;
use crate::si::block::{Block, Site};
use crate::si::wave::Wave;

type Registers = SmallVec<[Register; 6]>;

/// The registers that a memory instruction sends to memory, and the others that it reads.
fn data_and_address(site: &Site) -> (Registers, Registers) {
    let data = match site.instruction.encoding() {
        Encoding::Ds => 1..site.instruction.uses.len(),
        Encoding::Flat => 1..2,
        _ if site.instruction.store_data().is_some() => 0..1,
        _ => 0..0,
    };
    let explicit = site.instruction.uses.len();
    let (mut stored, mut address) = (Registers::new(), Registers::new());
    for (position, &register) in site.reads.iter().enumerate() {
        if position < explicit && data.contains(&position) {
            stored.extend(register.dwords());
        } else {
            address.push(register);
        }
    }
    (stored, address)
}

/// The check for one work-group.
pub(in crate::si) struct Uninitialized<'a> {
    setup: &'a Setup<'a>,
    excuses: Excuses<'a>,
    unwritten: Unwritten,
    lds: MemoryShadow<Origin>,
    /// The lanes in which the current instruction samples at an undefined place, and why.
    sampled: Option<(u64, Origin)>,
}

impl<'a> Uninitialized<'a> {
    pub fn new(setup: &'a Setup<'a>) -> Self {
        let mut excuses = Excuses::new(&setup.launch);
        let written = setup.initialized().flat_map(Register::dwords);
        let count = FIRST_VGPR + usize::from(setup.variant.declared.vgprs);
        let mut unwritten =
            Unwritten::all_but(count, written.map(|it| number(setup.variant.declared, it)));
        if excuses.cover_everything() {
            unwritten = Unwritten::none(count);
            excuses.follows_memory = false;
        }
        Self {
            setup,
            excuses,
            unwritten,
            lds: MemoryShadow::default(),
            sampled: None,
        }
    }

    pub fn start_group(&mut self) {
        let bytes = self.setup.lds_bytes as usize;
        self.lds
            .reset(usize::from(self.excuses.follows_memory) * bytes);
    }

    /// Takes a dword of LDS or scratch memory as written.
    pub fn define(&mut self, shadows: &mut WaveShadows, is_lds: bool, offset: u32) {
        let memory = if is_lds {
            &mut self.lds
        } else {
            &mut shadows.scratch
        };
        memory.set(offset, 4, 0);
    }

    pub fn start_wave(&self, shadows: &mut WaveShadows, wave: &Wave) {
        shadows.registers.reset(&self.unwritten);
        let bytes = 4 * wave.scratch.words.len();
        (shadows.scratch).reset(usize::from(self.excuses.follows_memory) * bytes);
    }

    #[inline(always)]
    fn is_plain(&self, shadows: &WaveShadows, segment: &Segment) -> bool {
        !segment.is_irregular
            && (self.lds.is_clear() || !segment.may_reach_lds)
            && (shadows.scratch.is_clear() || !segment.may_reach_scratch)
    }

    /// What host code screens segments by.
    #[inline(always)]
    pub fn for_host<'s>(&self, shadows: &'s mut WaveShadows) -> Taint<'s> {
        Taint {
            memories: [!self.lds.is_clear(), !shadows.scratch.is_clear()],
            lanes: shadows.registers.all_lanes(),
        }
    }

    /// Whether a whole block has nothing to do with undefined bits.
    #[inline(always)]
    pub fn is_clear_of(&self, shadows: &WaveShadows, block: &Segment) -> bool {
        shadows.registers.are_clear_of(&block.footprint) && self.is_plain(shadows, block)
    }

    /// Moves past a segment of `block` at once, unless it must be followed by instruction.
    #[inline(always)]
    pub fn pass(
        &self,
        shadows: &mut WaveShadows,
        block: &Block,
        segment: &Segment,
        wave: &Wave,
    ) -> bool {
        self.is_plain(shadows, segment)
            && (shadows.registers.pass(&segment.footprint, wave.exec())
                || self.pass_spreading(&mut shadows.registers, block, segment, wave))
    }

    #[inline(never)]
    fn pass_spreading(
        &self,
        registers: &mut Shadows<Origin>,
        block: &Block,
        segment: &Segment,
        wave: &Wave,
    ) -> bool {
        let lanes = wave.exec();
        let inputs = || registers.undefined_reads(&segment.footprint, lanes);
        if wave.mode.skips_vectors() || !inputs().all(|it| registers.is_wholly_undefined(it, lanes))
        {
            return false;
        }
        let mut spread = segment
            .spread
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if !inputs().eq(spread.inputs.iter().copied()) {
            *spread = Spread::new(
                block,
                segment,
                self.setup.variant.declared,
                inputs().collect(),
            );
        }
        let Some(flows) = &spread.outputs else {
            return false;
        };
        let origins = flows
            .iter()
            .map(|it| registers.origin(it.input).unwrap_or(&it.origin));
        // In a loop they mostly are as the last turn left them.
        let is_steady = flows.iter().zip(origins.clone()).all(|(flow, origin)| {
            registers.is_wholly_undefined(flow.register, lanes)
                && registers.origin(flow.register) == Some(origin)
        });
        if is_steady {
            registers.define_writes(&spread.defined, lanes);
            return true;
        }
        let origins: SmallVec<[_; 4]> = origins.cloned().collect();
        registers.define_writes(&segment.footprint, lanes);
        for (flow, origin) in flows.iter().zip(&origins) {
            registers.set(flow.register, lanes, u32::MAX, Some(origin));
        }
        true
    }

    pub fn before(
        &mut self,
        shadows: &mut WaveShadows,
        site: &Site,
        wave: &Wave,
        problems: &mut Problems,
    ) {
        let (opcode, encoding) = (site.opcode(), site.instruction.encoding());
        if !site.runs(wave.mode) {
            return;
        }
        if opcode.has(Trait::Jumps) {
            problems.extend(shadows.branch(site, wave));
            for &write in &site.writes {
                shadows.set(write, 1, 0, None);
            }
        } else if opcode.has(Trait::IgnoresExec) || opcode == Opcode::VReadfirstlaneB32 {
            shadows.lane_access(site, wave);
        } else if encoding.is_salu() || encoding.is_valu() {
            if indexed_operands(opcode) != (false, false) {
                let found = shadows.first_undefined(&[Register::M0], 1);
                problems.extend(found.map(|found| shadows.problem("indexes by", found)));
            }
            shadows.alu(site, wave);
        } else if opcode == Opcode::Exp {
            problems.extend(self.export(shadows, site, wave));
        } else if opcode == Opcode::DsSwizzleB32 {
            shadows.swizzle(site, wave);
        } else {
            let lanes = if encoding.is_vector() { wave.exec() } else { 1 };
            let mut address = data_and_address(site).1;
            if encoding == Encoding::Mimg && site.instruction.store_data().is_none() {
                // Any place in an image can be read.
                let place = address.remove(0);
                let found = shadows.first_undefined(&[place], lanes);
                self.sampled =
                    found.map(|it| (shadows.lanes(place) & lanes, shadows.origin(site, it.0)));
            }
            let found = shadows.first_undefined(&address, lanes);
            problems.extend(found.map(|found| shadows.problem("takes an address from", found)));
        }
        if let Some(found) = shadows.first_undefined(&[Register::EXEC], 1) {
            problems.push(shadows.problem("chooses the active lanes by", found));
            shadows.set(Register::EXEC, 1, 0, None);
        }
    }

    fn export(&self, shadows: &WaveShadows, site: &Site, wave: &Wave) -> Option<Box<Problem>> {
        let is_packed = site.instruction.modifiers.compr;
        let found = (0..4).find_map(|channel| {
            let register = site.instruction.uses[1 + channel].operand.register()?;
            let bits = if is_packed {
                0xffff << (16 * (channel % 2))
            } else {
                u32::MAX
            };
            let excused = self
                .excuses
                .export_lanes(wave.number, site.immediate(0), channel);
            let mut lanes =
                each_lane(shadows.lanes(register) & wave.exec() & wave.outputs.valid & !excused);
            Some((
                register,
                lanes.find(|&lane| shadows.undefined(register, lane) & bits != 0)?,
            ))
        });
        Some(shadows.problem("exports", found?))
    }

    pub fn after(
        &mut self,
        shadows: &mut WaveShadows,
        site: &Site,
        wave: &Wave,
        touches: &[Touch],
        problems: &mut Problems,
    ) {
        let encoding = site.instruction.encoding();
        let is_alu = encoding.is_salu() || encoding.is_valu();
        if is_alu || site.opcode() == Opcode::DsSwizzleB32 || !site.runs(wave.mode) {
            return;
        }
        let mut loaded = Vec::new();
        let mut problem = None;
        for touch in touches {
            if touch.action != Action::Store {
                self.load(shadows, site, touch, &mut loaded);
            }
            if touch.action.writes() {
                problem = problem.or(self.store(shadows, site, touch));
            }
        }
        problems.extend(problem);
        let Some(&def) = site.writes.first() else {
            return;
        };
        shadows.set(def, wave.exec(), 0, None);
        if let Some((lanes, origin)) = self.sampled.take() {
            shadows.set(def, lanes, u64::MAX, Some(&origin));
        }
        for Loaded {
            dword,
            lane,
            undefined,
            origin,
        } in loaded
        {
            if let Some(register) = def.dwords().nth(dword) {
                shadows.set(register, 1 << lane, undefined.into(), Some(&origin));
            }
        }
    }

    fn load(&self, shadows: &WaveShadows, site: &Site, touch: &Touch, loaded: &mut Vec<Loaded>) {
        let (memory, name) = match touch.space {
            Space::Lds => (&self.lds, "LDS"),
            Space::Scratch => (&shadows.scratch, "scratch memory"),
            Space::Device(_) | Space::Gds => return,
        };
        let signed = touch.action == Action::Load { signed: true };
        let bytes = touch.element.bytes.min(4);
        for lane in each_lane(touch.lanes).filter(|_| !memory.is_clear()) {
            for dword in 0..touch.element.dwords() {
                let undefined = memory.get(touch.offsets[lane] + 4 * dword as u32, bytes);
                if undefined != 0 {
                    let stored = memory
                        .origin
                        .clone()
                        .filter(|_| !self.excuses.follows_memory);
                    loaded.push(Loaded {
                        dword: touch.element.first + dword,
                        lane,
                        undefined: extend(undefined, 8 * bytes, signed),
                        origin: stored.unwrap_or_else(|| Origin {
                            site: site.clone(),
                            source: Source::Memory(name),
                        }),
                    });
                }
            }
        }
    }

    fn store(
        &mut self,
        shadows: &mut WaveShadows,
        site: &Site,
        touch: &Touch,
    ) -> Option<Box<Problem>> {
        let all = data_and_address(site).0;
        let culprit = shadows.first_undefined(&all, touch.lanes).map(|it| it.0);
        let is_plain = touch.action == Action::Store && touch.converted.is_none();
        // Any atomic but a swap leaves an undefined word undefined.
        let replaces = matches!(touch.action, Action::Store | Action::Atomic(AtomicOp::Swap));
        let (bytes, dwords) = (touch.element.bytes.min(4), touch.element.dwords());
        let mut problem = None;
        for lane in each_lane(touch.lanes) {
            let sources: [_; 4] = std::array::from_fn(|dword| {
                culprit.filter(|_| dword < dwords)?;
                let taken = (0..all.len()).filter(|&at| touch.takes(dword, at));
                let mut taken = taken.map(|at| all[at]);
                taken.find(|&it| shadows.undefined(it, lane) != 0)
            });
            let undefined = sources.map(|it| {
                it.map_or(0, |it| {
                    let bits = shadows.undefined(it, lane);
                    extend(touch.converted.map_or(bits, |_| u32::MAX), 8 * bytes, false)
                })
            });
            let is_split_vec3 = || {
                let whole = <[_; 4]>::try_from(&all[..]).ok().filter(|_| is_plain);
                whole.is_some_and(|it| {
                    self.excuses
                        .cover_padding(it.map(|it| shadows.undefined(it, lane)))
                })
            };
            let bad =
                (self.excuses.first_bad_dword(touch, lane, undefined)).filter(|_| !is_split_vec3());
            let register = bad.and_then(|dword| sources[dword]);
            problem = problem.or_else(|| Some(shadows.problem("stores", (register?, lane))));
            let origin = culprit.map(|it| shadows.origin(site, it));
            let memory = match touch.space {
                Space::Lds => &mut self.lds,
                Space::Scratch => &mut shadows.scratch,
                Space::Device(_) | Space::Gds => continue,
            };
            for (offset, &undefined) in (touch.offsets[lane]..).step_by(4).zip(&undefined[..dwords])
            {
                let kept = if replaces {
                    0
                } else {
                    memory.get(offset, bytes)
                };
                // What has been reported need not be again.
                memory.set(
                    offset,
                    bytes,
                    kept | if bad.is_some() { 0 } else { undefined },
                );
            }
            memory.origin = origin.or(memory.origin.take());
        }
        problem
    }
}

/// A dword of a load's result that has undefined bits.
struct Loaded {
    dword: usize,
    lane: usize,
    undefined: u32,
    origin: Origin,
}
