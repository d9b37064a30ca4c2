//! Never-written values that reach a store, an address or a branch.
//!
//! Each register, and each byte of LDS and scratch memory, has a shadow in which a set bit is an
//! undefined one. Copying such bits is no fault, and neither is spilling them to scratch memory.

use wavestep_isa::si::{AtomicOp, Encoding, Opcode, Register, Trait};

use super::shadow::{Origin, Shadows, Source};
use super::waits::indexed_operands;
use crate::lanes::each_lane;
use crate::problem::Problem;
use crate::si::Setup;
use crate::si::block::Site;
use crate::si::observer::{Observer, Problems, Space, Touch};
use crate::si::wave::Wave;
use crate::transfer::{Action, extend};

/// The registers that a memory instruction sends to memory, and the others that it reads.
fn data_and_address(site: &Site) -> (Vec<Register>, Vec<Register>) {
    let data = match site.instruction.encoding() {
        Encoding::Ds => 1..site.instruction.uses.len(),
        Encoding::Flat => 1..2,
        _ if site.instruction.store_data().is_some() => 0..1,
        _ => 0..0,
    };
    let explicit = site.instruction.uses.len();
    let (mut stored, mut address) = (Vec::new(), Vec::new());
    for (position, &register) in site.reads.iter().enumerate() {
        match position < explicit && data.contains(&position) {
            true => stored.extend(register.dwords()),
            false => address.push(register),
        }
    }
    (stored, address)
}

pub(super) struct Uninitialized<'a> {
    setup: &'a Setup<'a>,
    waves: Vec<Shadows>,
    lds: Vec<u8>,
}

impl<'a> Uninitialized<'a> {
    pub fn new(setup: &'a Setup<'a>) -> Self {
        Self {
            setup,
            waves: Vec::new(),
            lds: vec![0; setup.lds_bytes as usize],
        }
    }

    fn index(&self, wave: &Wave) -> usize {
        (wave.number % self.setup.grid.waves_per_group()) as usize
    }

    fn store(&mut self, site: &Site, wave: &Wave, touch: &Touch) -> Option<Box<Problem>> {
        let (index, (data, _)) = (self.index(wave), data_and_address(site));
        let shadows = &mut self.waves[index];
        let is_plain = touch.action == Action::Store && !site.opcode().has(Trait::Format);
        let mut problem = None;
        for lane in each_lane(touch.lanes) {
            let offset = touch.offsets[lane] as usize;
            if !is_plain {
                let found = shadows.first_undefined(&data, 1 << lane);
                problem = problem.or_else(|| Some(shadows.problem("stores", found?)));
            }
            for byte in 0..touch.element.bytes as usize {
                let register = data
                    .get(touch.element.first + byte / 4)
                    .filter(|_| is_plain);
                let undefined = register.map_or(0, |&register| shadows.undefined(register, lane));
                let undefined = undefined.to_le_bytes()[byte % 4];
                match touch.space {
                    Space::Scratch => shadows.scratch[offset + byte] = undefined,
                    _ if undefined != 0 && problem.is_none() => {
                        problem =
                            register.map(|&register| shadows.problem("stores", (register, lane)));
                    }
                    _ => {}
                }
                // Any atomic but a swap leaves an undefined word undefined.
                let keeps = matches!(touch.action, Action::Atomic(op) if op != AtomicOp::Swap);
                if touch.space == Space::Lds && !keeps {
                    self.lds[offset + byte] = 0;
                }
            }
        }
        problem
    }

    /// The undefined bits of each dword that a touch returns to each lane.
    fn loaded(&self, wave: &Wave, touch: &Touch) -> Vec<(usize, usize, u32)> {
        let bytes = match touch.space {
            Space::Lds => &self.lds,
            Space::Scratch => &self.waves[self.index(wave)].scratch,
            Space::Device(_) | Space::Gds => return Vec::new(),
        };
        let signed = touch.action == Action::Load { signed: true };
        let of_lane = |lane: usize| {
            let element = &bytes[touch.offsets[lane] as usize..][..touch.element.bytes as usize];
            element.chunks(4).enumerate().map(move |(dword, chunk)| {
                let undefined =
                    (chunk.iter().rev()).fold(0, |high, &low| high << 8 | u32::from(low));
                (
                    touch.element.first + dword,
                    lane,
                    extend(undefined, 8 * chunk.len() as u32, signed),
                )
            })
        };
        each_lane(touch.lanes).flat_map(of_lane).collect()
    }
}

impl Observer for Uninitialized<'_> {
    fn start_group(&mut self) {
        self.waves.clear();
        self.lds.fill(u8::MAX);
    }

    fn start_wave(&mut self, wave: &Wave) {
        self.waves.push(Shadows::new(self.setup, wave));
    }

    fn before(&mut self, site: &Site, wave: &Wave, problems: &mut Problems) {
        let (opcode, index) = (site.opcode(), self.index(wave));
        let (encoding, shadows) = (opcode.encoding(), &mut self.waves[index]);
        if !site.runs(wave.mode) {
            return;
        }
        if opcode.has(Trait::Jumps) {
            problems.extend(shadows.branch(site, wave));
            site.writes
                .iter()
                .for_each(|&write| shadows.set(write, 0, 0, None));
        } else if opcode.has(Trait::IgnoresExec) || opcode == Opcode::VReadfirstlaneB32 {
            shadows.lane_access(site, wave);
        } else if encoding.is_salu() || encoding.is_valu() {
            if indexed_operands(opcode) != (false, false) {
                let found = shadows.first_undefined(&[Register::M0], 1);
                problems.extend(found.map(|found| shadows.problem("indexes by", found)));
            }
            shadows.alu(site, wave);
        } else if opcode == Opcode::Exp {
            let found = shadows.first_undefined(&site.reads, wave.exec());
            problems.extend(found.map(|found| shadows.problem("exports", found)));
        } else if opcode == Opcode::DsSwizzleB32 {
            shadows.swizzle(site, wave);
        } else {
            let lanes = if encoding.is_vector() { wave.exec() } else { 1 };
            let found = shadows.first_undefined(&data_and_address(site).1, lanes);
            problems.extend(found.map(|found| shadows.problem("takes an address from", found)));
        }
        if let Some(found) = shadows.first_undefined(&[Register::EXEC], 1) {
            problems.push(shadows.problem("chooses the active lanes by", found));
            shadows.set(Register::EXEC, 0, 0, None);
        }
    }

    fn after(&mut self, site: &Site, wave: &Wave, touches: &[Touch], problems: &mut Problems) {
        let (encoding, index) = (site.opcode().encoding(), self.index(wave));
        let is_alu = encoding.is_salu() || encoding.is_valu();
        if is_alu || site.opcode() == Opcode::DsSwizzleB32 || !site.runs(wave.mode) {
            return;
        }
        let mut loaded = Vec::new();
        let mut problem = None;
        for touch in touches {
            let name = if touch.space == Space::Lds {
                "LDS"
            } else {
                "scratch memory"
            };
            if touch.action != Action::Store {
                loaded.extend(
                    self.loaded(wave, touch)
                        .into_iter()
                        .map(|dword| (name, dword)),
                );
            }
            if touch.action.writes() {
                problem = problem.or(self.store(site, wave, touch));
            }
        }
        problems.extend(problem);
        let (shadows, Some(&def)) = (&mut self.waves[index], site.writes.first()) else {
            return;
        };
        let lanes = if encoding.is_vector() { wave.exec() } else { 1 };
        each_lane(lanes).for_each(|lane| shadows.set(def, lane, 0, None));
        for (name, (dword, lane, undefined)) in loaded {
            let origin = Origin {
                site: site.clone(),
                source: Source::Memory(name),
            };
            if let Some(register) = def.dwords().nth(dword) {
                shadows.set(register, lane, undefined.into(), Some(&origin));
            }
        }
    }
}
