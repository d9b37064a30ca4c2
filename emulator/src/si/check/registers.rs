//! Registers beyond those that a kernel declares.

use wavestep_isa::si::{File, Opcode, Register};

use crate::FindingKind;
use crate::exec::problem::Problem;
use crate::si::block::Site;
use crate::si::wave::Declared;

/// The first of an instruction's registers that the wavefront does not have.
pub(in crate::si) fn undeclared(
    mut registers: impl Iterator<Item = Register>,
    declared: Declared,
) -> Option<Box<Problem>> {
    registers.find_map(|register| {
        let (file, count) = match register.file {
            File::Vector => ("VGPRs", declared.vgprs),
            File::Scalar if register.index < Register::FLAT_SCRATCH.index => {
                ("SGPRs", declared.sgprs)
            }
            _ => return None,
        };
        let needed = register.indices().end;
        (needed > count).then(|| {
            let predicate = format!(
                "uses {register}, but the kernel declares {count} {file}; declare at least {needed}"
            );
            Problem::new(FindingKind::UndeclaredRegister, predicate).register(register)
        })
    })
}

/// The last four SGPRs of the allocation, which `flat_scratch` and VCC also name.
///
/// Using both names is legal. But a value written under one and read under the other means that
/// the count of SGPRs left no room for the named registers.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Aliases {
    /// Whether each was last written by name, or `None` before any write.
    by_name: [Option<bool>; 4],
}

impl Aliases {
    pub fn issue(&mut self, declared: Declared, site: &Site) -> Option<Box<Problem>> {
        let mut problem = None;
        for (dword, by_name) in (0..).zip(&mut self.by_name) {
            let named = Register::sgpr(Register::FLAT_SCRATCH.index + dword);
            let numbered = Register::sgpr(declared.slot(named.index).0.into());
            if named == numbered {
                return None;
            }
            // AMD's manual allows a branch on what was written to VCC by number.
            let branches = matches!(site.opcode(), Opcode::SCbranchVccz | Opcode::SCbranchVccnz);
            let (read, written) = match *by_name {
                Some(true) => (numbered, named),
                _ => (named, numbered),
            };
            if by_name.is_some() && site.reads(read) && !branches {
                let predicate = format!(
                    "reads {read}, which a write to {written} has replaced: with {} SGPRs declared \
                     they are one register; count VCC and flat_scratch among the SGPRs",
                    declared.sgprs
                );
                let found = Problem::new(FindingKind::UndeclaredRegister, predicate);
                problem = problem.or(Some(found.register(read)));
            }
            if site.writes(named) || site.writes(numbered) {
                *by_name = Some(site.writes(named));
            }
        }
        problem
    }
}
