//! Which bits of a wavefront's registers are undefined, and how ALU instructions change that.

use std::fmt;

use wavestep_isa::si::{File, Operand, Register, Trait, Type};

use super::taint::propagate;
use super::waits::{indexed_operands, lanes_used, shifted};
use crate::FindingKind;
use crate::check::taint::Bits;
use crate::lanes::{LANES, each_lane, first_lane};
use crate::math::integer::swizzled_lane;
use crate::problem::Problem;
use crate::si::Setup;
use crate::si::block::Site;
use crate::si::wave::{Declared, Row, Slot, Wave};

/// The instruction that first read an undefined value, and from where.
#[derive(Clone, Debug)]
pub(super) struct Origin {
    pub site: Site,
    pub source: Source,
}

#[derive(Clone, Copy, Debug)]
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

/// One register's shadow. A scalar register uses lane 0.
#[derive(Clone, Debug)]
struct Shadow {
    undefined: [u32; LANES],
    /// `None` while the undefined bits are the register's own.
    origin: Option<Origin>,
}

impl Shadow {
    const UNWRITTEN: Self = Self {
        undefined: [u32::MAX; LANES],
        origin: None,
    };
}

/// One wavefront's shadows.
pub(super) struct Shadows {
    declared: Declared,
    scalars: Vec<Shadow>,
    vgprs: Vec<Shadow>,
    pub scratch: Vec<u8>,
}

impl Shadows {
    /// Of a wavefront that is about to start.
    pub fn new(setup: &Setup<'_>, wave: &Wave) -> Self {
        let declared = setup.declared;
        let mut shadows = Self {
            declared,
            scalars: vec![Shadow::UNWRITTEN; usize::from(Slot::SCC.0) + 1],
            vgprs: vec![Shadow::UNWRITTEN; declared.vgprs.into()],
            scratch: vec![u8::MAX; wave.scratch.words.len() * 4],
        };
        for register in setup.initialized() {
            (0..LANES).for_each(|lane| shadows.set(register, lane, 0, None));
        }
        shadows
    }

    fn slot(&self, register: Register) -> Slot {
        match register.file {
            File::Scc => Slot::SCC,
            _ => self.declared.slot(register.index),
        }
    }

    /// The shadow of a single register, if the wavefront has it.
    fn get(&self, register: Register) -> Option<&Shadow> {
        match register.file {
            File::Vector => self.vgprs.get(usize::from(register.index)),
            _ => self.scalars.get(usize::from(self.slot(register).0)),
        }
    }

    pub fn undefined(&self, register: Register, lane: usize) -> u32 {
        let lane = if register.file == File::Vector {
            lane
        } else {
            0
        };
        self.get(register)
            .map_or(0, |shadow| shadow.undefined[lane])
    }

    /// Sets one lane of up to two registers.
    pub fn set(
        &mut self,
        register: Register,
        lane: usize,
        undefined: u64,
        origin: Option<&Origin>,
    ) {
        for (dword, one) in register.dwords().enumerate() {
            let slot = usize::from(self.slot(one).0);
            let (shadow, lane) = match one.file {
                File::Vector => (self.vgprs.get_mut(usize::from(one.index)), lane),
                _ => (self.scalars.get_mut(slot), 0),
            };
            let Some(shadow) = shadow else { continue };
            shadow.undefined[lane] = (undefined >> (32 * (dword % 2))) as u32;
            if shadow.undefined[lane] != 0 && origin.is_some() {
                shadow.origin = origin.cloned();
            }
        }
    }

    fn bits(&self, register: Register, wave: &Wave, lane: usize) -> Bits {
        let mut bits = Bits::default();
        for (dword, one) in register.dwords().enumerate() {
            let value = match one.file {
                _ if self.get(one).is_none() => 0,
                File::Vector => wave.rows[Row::vgpr(one.index)][lane],
                _ => wave.scalars.get(self.slot(one)),
            };
            bits.value |= u64::from(value) << (32 * (dword % 2));
            bits.undefined |= u64::from(self.undefined(one, lane)) << (32 * (dword % 2));
        }
        bits
    }

    /// The first single register of `registers` with undefined bits, and the first such lane.
    pub fn first_undefined(&self, registers: &[Register], lanes: u64) -> Option<(Register, usize)> {
        let mut all = registers.iter().copied().flat_map(Register::dwords);
        all.find_map(|one| {
            Some((
                one,
                each_lane(lanes).find(|&n| self.undefined(one, n) != 0)?,
            ))
        })
    }

    fn origin(&self, site: &Site, register: Register) -> Origin {
        let known = self.get(register).and_then(|shadow| shadow.origin.clone());
        known.unwrap_or_else(|| Origin {
            site: site.clone(),
            source: Source::Register(register),
        })
    }

    pub fn problem(&self, what: &str, (register, lane): (Register, usize)) -> Box<Problem> {
        let origin = self.get(register).and_then(|shadow| shadow.origin.as_ref());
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

    pub fn branch(&self, site: &Site, wave: &Wave) -> Option<Box<Problem>> {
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

    pub fn lane_access(&mut self, site: &Site, wave: &Wave) {
        let lane = first_lane(lanes_used(site, wave, self.declared));
        let source = site.instruction.uses[0].operand.register();
        let undefined = source.map_or(0, |source| self.undefined(source, lane));
        let origin = source.map(|source| self.origin(site, source));
        self.set(
            site.instruction.defs[0],
            lane,
            undefined.into(),
            origin.as_ref(),
        );
    }

    pub fn swizzle(&mut self, site: &Site, wave: &Wave) {
        let (source, exec) = (site.reads[0], wave.exec());
        let origin = self.origin(site, source);
        let undefined: [u32; LANES] = std::array::from_fn(|lane| {
            let from = swizzled_lane(site.instruction.modifiers.offset, lane);
            self.undefined(source, from) * u32::from(exec >> from & 1 != 0)
        });
        for lane in each_lane(exec) {
            self.set(site.writes[0], lane, undefined[lane].into(), Some(&origin));
        }
    }

    /// The sources of an ALU instruction, in the order that [`propagate`] takes them.
    fn sources(site: &Site, wave: &Wave) -> Vec<(Operand, Type)> {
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

    pub fn alu(&mut self, site: &Site, wave: &Wave) {
        let (opcode, sources) = (site.opcode(), Self::sources(site, wave));
        let is_vector = opcode.encoding().is_valu();
        let lanes = if is_vector { wave.exec() } else { 1 };
        let registers: Vec<_> = sources
            .iter()
            .filter_map(|(operand, _)| operand.register())
            .collect();
        let origin = self.first_undefined(&registers, lanes);
        let origin = origin.map(|(register, _)| self.origin(site, register));
        let defs = site.instruction.defs.iter().zip(opcode.defs());
        let (masks, values): (Vec<_>, Vec<_>) = defs.partition(|&(_, &ty)| ty == Type::Mask);
        let mut def = values
            .first()
            .map(|&(&def, _)| shifted(def, indexed_operands(opcode).1, wave.m0()));
        if !is_vector && opcode.has(Trait::WritesExec) {
            def.into_iter()
                .for_each(|saved| self.set(saved, 0, 0, None));
            def = Some(Register::EXEC);
        }
        let mut flags = 0;
        for lane in each_lane(lanes) {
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
            let (undefined, flag) = propagate(opcode, bits, def.map_or(1, |def| def.count.min(2)));
            def.into_iter()
                .for_each(|def| self.set(def, lane, undefined, origin.as_ref()));
            flags |= u64::from(flag) << lane;
        }
        let implicit = [
            (Register::SCC, opcode.has(Trait::WritesScc)),
            (Register::EXEC, is_vector && opcode.has(Trait::WritesExec)),
        ];
        let implicit = implicit
            .into_iter()
            .filter_map(|(register, on)| on.then_some(register));
        for register in masks.into_iter().map(|(&mask, _)| mask).chain(implicit) {
            self.set(register, 0, flags, origin.as_ref());
        }
    }
}
