//! Cuts a block where EXEC changes, so that each part can be screened for never-written values.

use std::ops::Range;
use std::sync::Mutex;

use smallvec::SmallVec;
use wavestep_isa::si::{Encoding, File, Opcode, Register, Trait};

use super::shadow::{Origin, Source, number};
use super::taint::spreads;
use super::waits::indexed_operands;
use crate::check::shadow::Footprint;
use crate::si::block::{Block, Site};
use crate::si::mode::Mode;
use crate::si::wave::Declared;

/// Instructions that run under one EXEC.
#[derive(Default)]
pub(in crate::si) struct Segment {
    /// Their positions in the block.
    pub sites: Range<usize>,
    pub steps: Range<usize>,
    pub footprint: Footprint,
    /// Whether it touches other lanes or registers than its footprint says.
    pub is_irregular: bool,
    pub may_reach_lds: bool,
    pub may_reach_scratch: bool,
    /// For the registers that it last read undefined.
    pub spread: Mutex<Spread>,
}

/// Where a segment takes registers that are wholly undefined. llc leaves the fourth element of a
/// vec3 so, and computes on it throughout a loop.
#[derive(Default)]
pub(in crate::si) struct Spread {
    pub inputs: SmallVec<[usize; 4]>,
    /// `None` where that depends on values, or may be a finding.
    pub(super) outputs: Option<Vec<Flow>>,
    /// It writes the registers that are no outputs.
    pub defined: Footprint,
}

/// An undefined register, and where its value was first read.
#[derive(Clone)]
pub(super) struct Flow {
    pub register: usize,
    pub input: usize,
    pub origin: Origin,
}

impl Spread {
    pub fn new(
        block: &Block,
        segment: &Segment,
        declared: Declared,
        inputs: SmallVec<[usize; 4]>,
    ) -> Self {
        let outputs = Self::follow(&block.sites[segment.sites.clone()], declared, &inputs);
        let mut defined = segment.footprint.clone();
        for flow in outputs.iter().flatten() {
            defined.forget_write(flow.register);
        }
        Self {
            inputs,
            outputs,
            defined,
        }
    }

    fn follow(
        sites: &[(Site, Range<usize>)],
        declared: Declared,
        inputs: &[usize],
    ) -> Option<Vec<Flow>> {
        let mut inputs = inputs.to_vec();
        let mut flows = Vec::<Flow>::new();
        for (site, _) in sites {
            let flow = site
                .reads
                .iter()
                .flat_map(|it| it.dwords())
                .find_map(|read| {
                    let register = number(declared, read);
                    let first = inputs.contains(&register).then(|| Flow {
                        register,
                        input: register,
                        origin: Origin {
                            site: site.clone(),
                            source: Source::Register(read),
                        },
                    });
                    first.or_else(|| flows.iter().find(|it| it.register == register).cloned())
                });
            let is_plain = site.instruction.encoding().is_valu()
                && (spreads(site.opcode()) || site.opcode() == Opcode::VMovB32)
                && site.writes.iter().all(|it| it.file == File::Vector);
            if flow.is_some() && !is_plain {
                return None;
            }
            for register in site
                .writes
                .iter()
                .flat_map(|it| it.dwords())
                .map(|it| number(declared, it))
            {
                inputs.retain(|&it| it != register);
                flows.retain(|it| it.register != register);
                flows.extend(flow.clone().map(|it| Flow { register, ..it }));
            }
        }
        Some(flows)
    }
}

impl Segment {
    /// Each part of a block, and the whole of it.
    pub fn split(
        sites: &[(Site, Range<usize>)],
        declared: Declared,
        mode: Mode,
    ) -> (Vec<Self>, Self) {
        let (mut parts, mut whole) = (Vec::<Self>::new(), Self::default());
        let mut is_cut = true;
        for (position, (site, steps)) in sites.iter().enumerate() {
            let is_irregular = is_irregular(site);
            if is_cut || is_irregular {
                parts.push(Self {
                    sites: position..position,
                    steps: steps.start..steps.start,
                    ..Self::default()
                });
            }
            is_cut = is_irregular || site.writes(Register::EXEC);
            for segment in parts.last_mut().into_iter().chain([&mut whole]) {
                segment.sites.end = position + 1;
                segment.steps.end = steps.end;
                if site.runs(mode) {
                    segment.add(site, declared);
                }
            }
        }
        whole.is_irregular = sites
            .iter()
            .any(|it| indexed_operands(it.0.opcode()) != (false, false));
        (parts, whole)
    }

    fn add(&mut self, site: &Site, declared: Declared) {
        // EXEC never stays undefined: that is reported where it is written.
        let numbered = |registers: &[Register]| {
            let all = registers
                .iter()
                .filter(|&&it| it != Register::EXEC)
                .flat_map(|it| it.dwords());
            all.map(|it| (number(declared, it), it.file != File::Vector))
                .collect::<SmallVec<[_; 8]>>()
        };
        for (register, is_scalar) in numbered(&site.reads) {
            self.footprint.read(register, is_scalar);
        }
        for (register, is_scalar) in numbered(&site.writes) {
            self.footprint.write(register, is_scalar);
        }
        let encoding = site.instruction.encoding();
        self.is_irregular |= is_irregular(site);
        self.may_reach_lds |=
            matches!(encoding, Encoding::Ds | Encoding::Flat) || site.instruction.modifiers.lds;
        self.may_reach_scratch |= encoding.is_vmem() && !site.instruction.modifiers.addr64;
    }
}

fn is_irregular(site: &Site) -> bool {
    let opcode = site.opcode();
    opcode.has(Trait::IgnoresExec)
        || matches!(opcode, Opcode::VReadfirstlaneB32 | Opcode::DsSwizzleB32)
        || indexed_operands(opcode) != (false, false)
}
