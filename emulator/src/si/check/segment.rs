//! Cuts a block where EXEC changes, so that each part can be screened for never-written values.

use std::ops::Range;

use wavestep_isa::si::{Encoding, File, Opcode, Register, Trait};

use super::shadow::number;
use super::waits::indexed_operands;
use crate::check::shadow::Footprint;
use crate::si::block::Site;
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
        let numbered = |it: Register| (number(declared, it), it.file != File::Vector);
        for (register, is_scalar) in site.reads.iter().flat_map(|it| it.dwords()).map(numbered) {
            self.footprint.read(register, is_scalar);
        }
        for (register, is_scalar) in site.writes.iter().flat_map(|it| it.dwords()).map(numbered) {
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
