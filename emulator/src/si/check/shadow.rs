//! Which bits of a wavefront's registers are undefined, and how ALU instructions change that.

use std::fmt;

use smallvec::SmallVec;
use wavestep_isa::si::{File, Operand, Register, Trait, Type};

use super::taint::{cancels, propagate, spreads};
use super::waits::{indexed_operands, lanes_used, shifted};
use crate::FindingKind;
use crate::check::shadow::{MemoryShadow, Shadows};
use crate::check::taint::{Bits, all_if};
use crate::exec::lanes::{LANES, each_lane, first_lane};
use crate::exec::problem::Problem;
use crate::math::integer::swizzled_lane;
use crate::si::block::Site;
use crate::si::wave::{Declared, Row, Slot, Wave};

/// The instruction that first read an undefined value, and from where.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Origin {
    pub site: Site,
    pub source: Source,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Source {
    Register(Register),
    Memory(&'static str),
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Register(register) => register.fmt(f),
            Self::Memory(name) => f.write_str(name),
        }
    }
}

/// VGPRs are numbered from here, so that they share no word of a set with scalar registers.
pub(super) const FIRST_VGPR: usize = 192;

/// The number of a single register among a wavefront's shadows.
pub(super) fn number(declared: Declared, register: Register) -> usize {
    match register.file {
        File::Vector => FIRST_VGPR + usize::from(register.index),
        File::Scc => Slot::SCC.0.into(),
        _ => declared.slot(register.index).0.into(),
    }
}

/// The undefined bits of one wavefront. A scalar register has the same in every lane.
pub(in crate::si) struct WaveShadows {
    declared: Declared,
    pub(super) registers: Shadows<Origin>,
    pub(super) scratch: MemoryShadow<Origin>,
}

impl WaveShadows {
    pub fn new(declared: Declared) -> Self {
        Self {
            declared,
            registers: Shadows::default(),
            scratch: MemoryShadow::default(),
        }
    }

    /// The number of a single register, if the wavefront has it.
    fn number(&self, register: Register) -> Option<usize> {
        let end = match register.file {
            File::Vector => self.declared.vgprs,
            _ => Slot::ZERO.0.into(),
        };
        (register.index < end || register.file == File::Scc)
            .then(|| number(self.declared, register))
    }

    /// Takes `lanes` of a single register as written.
    pub fn define(&mut self, register: Register, lanes: u64) {
        self.registers
            .define(number(self.declared, register), lanes);
    }

    /// The lanes in which any of `register` has undefined bits.
    pub(super) fn lanes(&self, register: Register) -> u64 {
        let numbers = register.dwords().filter_map(|one| self.number(one));
        numbers.fold(0, |all, number| all | self.registers.lanes(number))
    }

    pub(super) fn undefined(&self, register: Register, lane: usize) -> u32 {
        (self.number(register)).map_or(0, |number| self.registers.undefined(number, lane))
    }

    /// Gives `lanes` of a register, or of each pair in it, these undefined bits.
    pub(super) fn set(
        &mut self,
        register: Register,
        lanes: u64,
        undefined: u64,
        origin: Option<&Origin>,
    ) {
        let lanes = if register.file == File::Vector {
            lanes
        } else {
            u64::MAX
        };
        for (dword, one) in register.dwords().enumerate() {
            if let Some(number) = self.number(one) {
                let undefined = (undefined >> (32 * (dword % 2))) as u32;
                self.registers.set(number, lanes, undefined, origin);
            }
        }
    }

    fn bits(&self, register: Register, wave: &Wave, lane: usize) -> Bits {
        let mut bits = Bits::default();
        for (dword, one) in register.dwords().enumerate() {
            let value = match (one.file, self.number(one)) {
                (_, None) => 0,
                (File::Vector, _) => wave.rows[Row::vgpr(one.index)][lane],
                (_, Some(slot)) => wave.scalars.get(Slot(slot as u8)),
            };
            bits.value |= u64::from(value) << (32 * (dword % 2));
            bits.undefined |= u64::from(self.undefined(one, lane)) << (32 * (dword % 2));
        }
        bits
    }

    /// The first single register of `registers` with undefined bits, and the first such lane.
    pub(super) fn first_undefined(
        &self,
        registers: &[Register],
        lanes: u64,
    ) -> Option<(Register, usize)> {
        let mut all = registers.iter().copied().flat_map(Register::dwords);
        all.find_map(|one| Some((one, each_lane(self.lanes(one) & lanes).next()?)))
    }

    fn known_origin(&self, register: Register) -> Option<&Origin> {
        self.registers.origin(self.number(register)?)
    }

    pub(super) fn origin(&self, site: &Site, register: Register) -> Origin {
        let known = self.known_origin(register).cloned();
        known.unwrap_or_else(|| Origin {
            site: site.clone(),
            source: Source::Register(register),
        })
    }

    pub(super) fn problem(&self, what: &str, (register, lane): (Register, usize)) -> Box<Problem> {
        let origin = self.known_origin(register);
        let why = match origin {
            None => "which was never written; write it first".into(),
            Some(Origin { site, source }) => format!(
                "which depends on {source}, never written when {site} read it; write that first"
            ),
        };
        let problem = Problem::new(
            FindingKind::Uninitialized,
            format!("{what} {register}, {why}"),
        );
        let problem = problem.lane((register.file == File::Vector).then_some(lane));
        match origin {
            Some(origin) => problem.register(register).earlier(origin.site.offset),
            None => problem.register(register),
        }
    }

    pub(super) fn branch(&self, site: &Site, wave: &Wave) -> Option<Box<Problem>> {
        let decided = |&register: &Register| {
            register == Register::VCC && !self.bits(register, wave, 0).zero_test_is_undefined()
        };
        let reads: Vec<_> = site
            .reads
            .iter()
            .copied()
            .filter(|read| !decided(read))
            .collect();
        Some(self.problem("branches on", self.first_undefined(&reads, 1)?))
    }

    pub(super) fn lane_access(&mut self, site: &Site, wave: &Wave) {
        let lane = first_lane(lanes_used(site, wave, self.declared));
        let source = site.instruction.uses[0].operand.register();
        let undefined = source.map_or(0, |source| self.undefined(source, lane));
        let origin = source.map(|source| self.origin(site, source));
        self.set(
            site.instruction.defs[0],
            1 << lane,
            undefined.into(),
            origin.as_ref(),
        );
    }

    pub(super) fn swizzle(&mut self, site: &Site, wave: &Wave) {
        let (source, exec) = (site.reads[0], wave.exec());
        let origin = self.origin(site, source);
        let undefined: [u32; LANES] = std::array::from_fn(|lane| {
            let from = swizzled_lane(site.instruction.modifiers.offset, lane);
            self.undefined(source, from) * u32::from(exec >> from & 1 != 0)
        });
        for lane in each_lane(exec) {
            self.set(
                site.writes[0],
                1 << lane,
                undefined[lane].into(),
                Some(&origin),
            );
        }
    }

    /// The sources of an ALU instruction, in the order that [`propagate`] takes them.
    fn sources(site: &Site, wave: &Wave) -> SmallVec<[(Operand, Type); 4]> {
        let (instruction, opcode) = (&site.instruction, site.opcode());
        let explicit = instruction.uses.iter().zip(opcode.uses());
        let explicit = explicit.map(|(source, &ty)| match source.operand {
            Operand::Register(register) => (
                shifted(register, indexed_operands(opcode).0, wave.m0()).into(),
                ty,
            ),
            Operand::Scc => (Register::SCC.into(), ty),
            other => (other, ty),
        });
        let implicit = [
            (
                Trait::ReadsDest,
                instruction.defs.first().copied(),
                Type::B32,
            ),
            (Trait::ReadsExec, Some(Register::EXEC), Type::B64),
            (Trait::ReadsVcc, Some(Register::VCC), Type::Mask),
            (Trait::ReadsScc, Some(Register::SCC), Type::B32),
        ];
        let implicit = implicit.into_iter().filter(|&(fact, ..)| opcode.has(fact));
        let implicit = implicit.filter_map(|(_, register, ty)| Some((register?.into(), ty)));
        explicit.chain(implicit).collect()
    }

    pub(super) fn alu(&mut self, site: &Site, wave: &Wave) {
        let (opcode, sources) = (site.opcode(), Self::sources(site, wave));
        let is_vector = opcode.encoding().is_valu();
        let lanes = if is_vector { wave.exec() } else { 1 };
        let registers: SmallVec<[_; 4]> = sources.iter().filter_map(|it| it.0.register()).collect();
        let is_cancelled = cancels(opcode) && sources[0].0 == sources[1].0;
        let tainted = registers.iter().fold(0, |all, &it| all | self.lanes(it));
        let tainted = if is_cancelled { 0 } else { tainted & lanes };
        let origin = self.first_undefined(&registers, tainted);
        let origin = origin.map(|(register, _)| self.origin(site, register));
        let defs = site.instruction.defs.iter().zip(opcode.defs());
        let (masks, values): (SmallVec<[_; 2]>, SmallVec<[_; 2]>) =
            defs.partition(|&(_, &ty)| ty == Type::Mask);
        let mut def = values
            .first()
            .map(|&(&def, _)| shifted(def, indexed_operands(opcode).1, wave.m0()));
        if !is_vector && opcode.has(Trait::WritesExec) {
            if let Some(saved) = def {
                self.set(saved, 1, 0, None);
            }
            def = Some(Register::EXEC);
        }
        let mut flags = 0;
        let mut results = SmallVec::<[(u64, u64); 2]>::new();
        results.push((lanes & !tainted, 0));
        let has_mask = sources.iter().any(|it| it.1 == Type::Mask);
        let by_lane = if spreads(opcode) && !has_mask {
            0
        } else {
            tainted
        };
        results.push((tainted & !by_lane, u64::MAX));
        flags |= tainted & !by_lane;
        for lane in each_lane(by_lane) {
            let mut bits = [Bits::default(); 4];
            for (bits, &(operand, ty)) in bits.iter_mut().zip(&sources) {
                *bits = match operand.register() {
                    Some(register) => self.bits(register, wave, lane),
                    None => Bits {
                        value: operand.constant_bits(ty).unwrap_or_default(),
                        undefined: 0,
                    },
                };
                if ty == Type::Mask {
                    (bits.value, bits.undefined) =
                        (bits.value >> lane & 1, bits.undefined >> lane & 1);
                }
            }
            let any = bits.iter().fold(0, |all, it| all | it.undefined);
            let rule = propagate(opcode, bits, def.map_or(1, |def| def.count.min(2)));
            let (undefined, flag) = rule.unwrap_or((all_if(any), any != 0));
            match results.iter_mut().rfind(|it| it.1 == undefined) {
                Some((alike, _)) => *alike |= 1 << lane,
                None => results.push((1 << lane, undefined)),
            }
            flags |= u64::from(flag) << lane;
        }
        for (def, (lanes, undefined)) in results
            .into_iter()
            .filter(|it| it.0 != 0)
            .filter_map(|it| Some((def?, it)))
        {
            self.set(def, lanes, undefined, origin.as_ref());
        }
        let implicit = [
            (Register::SCC, opcode.has(Trait::WritesScc)),
            (Register::EXEC, is_vector && opcode.has(Trait::WritesExec)),
        ];
        let implicit = implicit
            .into_iter()
            .filter_map(|(register, on)| on.then_some(register));
        for register in masks.into_iter().map(|(&mask, _)| mask).chain(implicit) {
            self.set(register, 1, flags, origin.as_ref());
        }
    }
}
