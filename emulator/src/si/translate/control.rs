//! Branches, and instructions that act on the wavefront itself.

use wavestep_isa::si::Opcode::*;
use wavestep_isa::si::{Hwreg, Register};

use super::{ERROR_INJECTION, MESSAGE, Scalar, Translation, Translator, Unsupported};
use crate::FindingKind;
use crate::exec::problem::Problem;
use crate::si::mode::Mode;
use crate::si::wave::{Slot, Wave};

const DEBUGGER: Unsupported = Unsupported("it needs a debugger or a trap handler");
const HARDWARE_REGISTER: Unsupported =
    Unsupported("only MODE, STATUS and TRAPSTS are modelled, and no exceptions");
/// The bits of TRAPSTS that record exceptions of arithmetic.
const EXCEPTIONS: u32 = 0x7f;

/// `MSG_INTERRUPT`.
const INTERRUPT: u32 = 1;

/// A program counter has 48 bits, of which the low two are ignored.
const PC_BITS: u64 = (1 << 48) - 4;

/// A branch on whether a pair of scalars is zero.
#[derive(Clone, Copy)]
pub(in crate::si) struct Branch {
    pub tested: Slot,
    pub if_zero: bool,
    target: u64,
}

impl Branch {
    #[inline(always)]
    pub fn follow(self, wave: &mut Wave) {
        // The host cannot forward a store of one dword to a load of two.
        let dword = |at| wave.scalars.get::<u32>(Slot(self.tested.0 + at));
        if (dword(0) | dword(1) == 0) == self.if_zero {
            wave.pc = self.target;
        }
    }
}

impl Translator<'_> {
    pub(super) fn control(&mut self) -> Translation {
        let vcc = self.slot(Register::VCC);
        match self.site.opcode() {
            // The block's exit and the checks carry these out.
            SEndpgm | SBarrier | SWaitcnt | SNop | SIcacheInv => {}
            // These change only timing, caches, counters and traces.
            SSleep | SSetprio | SIncperflevel | SDecperflevel | STtracedata => {}

            SBranch => self.branch(Slot::ZERO, true),
            opcode @ (SCbranchScc0 | SCbranchScc1) => {
                self.branch(Slot::SCC, opcode == SCbranchScc0)
            }
            opcode @ (SCbranchVccz | SCbranchVccnz) => self.branch(vcc, opcode == SCbranchVccz),
            opcode @ (SCbranchExecz | SCbranchExecnz) => {
                self.branch(Slot::EXEC, opcode == SCbranchExecz)
            }
            // Only a debugger sets the bits that these test.
            SCbranchCdbgsys | SCbranchCdbguser | SCbranchCdbgsysOrUser | SCbranchCdbgsysAndUser => {
            }
            SGetpcB64 => {
                let (def, next) = (self.scalar_def(0), self.site.end());
                self.simple(move |wave| wave.scalars.set(def, next));
            }
            SSetpcB64 | SSwappcB64 => {
                let (target, link) = (self.scalar_use(0), self.scalar_def(0));
                self.simple(move |wave| {
                    let target = target.get::<u64>(wave) & PC_BITS;
                    wave.scalars
                        .set(link, std::mem::replace(&mut wave.pc, target));
                });
            }
            SCbranchIFork => self.fork(Scalar::of_constant(self.branch_target())),
            SCbranchGFork => {
                let target = self.scalar_use(1);
                self.fork(target);
            }
            SCbranchJoin => self.join(),

            SGetregB32 => return self.get_register(),
            SSetregB32 | SSetregImm32B32 => return self.set_register(),
            SSetvskip => {
                let (bits, bit) = (self.scalar_use(0), self.scalar_use(1));
                self.simple(move |wave| {
                    let skip = bits.get::<u32>(wave).wrapping_shr(bit.get(wave)) & 1 != 0;
                    wave.mode.set(Mode::VSKIP, skip);
                });
            }
            STrap => self.stop(Problem::new(FindingKind::Trap, "traps")),
            // It signals the host, and changes nothing that the program can see.
            SSendmsg if self.site.immediate(0) & 0xf == INTERRUPT => {}
            SSendmsg => return Err(MESSAGE),
            SMovFedB32 => return Err(ERROR_INJECTION),
            _ => return Err(DEBUGGER),
        }
        Ok(())
    }

    fn branch_target(&self) -> u64 {
        self.site.branch_target().unwrap_or(self.site.end())
    }

    fn branch(&mut self, tested: Slot, if_zero: bool) {
        let branch = Branch {
            tested,
            if_zero,
            target: self.branch_target(),
        };
        self.branch = Some(branch);
        self.simple(move |wave| branch.follow(wave));
    }

    /// Runs the smaller side first, and pushes the other on the stack in the first SGPRs.
    fn fork(&mut self, target: Scalar) {
        let (condition, declared) = (self.scalar_use(0), self.variant.declared.numbered_sgprs());
        self.plain(move |wave, _| {
            let (exec, condition) = (wave.exec(), condition.get::<u64>(wave));
            let pass = (exec & condition, target.get::<u64>(wave) & PC_BITS);
            let fail = (exec & !condition, wave.pc);
            if pass.0 == exec || fail.0 == exec {
                wave.pc = if pass.0 == exec { pass.1 } else { fail.1 };
                return Ok(());
            }
            let fewer_fail = fail.0.count_ones() < pass.0.count_ones();
            let (now, later) = if fewer_fail {
                (fail, pass)
            } else {
                (pass, fail)
            };
            let depth = wave.mode.stack_pointer();
            let [mask, address] = stack_entry(depth, declared)?;
            wave.scalars.set(mask, later.0);
            wave.scalars.set(address, later.1);
            wave.mode.set_stack_pointer(depth + 1);
            wave.scalars.set(Slot::EXEC, now.0);
            wave.pc = now.1;
            Ok(())
        });
    }

    fn join(&mut self) {
        let (at_fork, declared) = (self.scalar_use(0), self.variant.declared.numbered_sgprs());
        self.plain(move |wave, _| {
            let depth = wave.mode.stack_pointer();
            if depth != at_fork.get(wave) {
                wave.mode.set_stack_pointer(depth.wrapping_sub(1));
                let [mask, address] = stack_entry(wave.mode.stack_pointer(), declared)?;
                wave.scalars.set(Slot::EXEC, wave.scalars.get::<u64>(mask));
                wave.pc = wave.scalars.get::<u64>(address) & PC_BITS;
            }
            Ok(())
        });
    }

    fn get_register(&mut self) -> Translation {
        let (field, def) = (Hwreg::from_bits(self.site.immediate(0)), self.scalar_def(0));
        let is_trap_status = field.id == Hwreg::TRAPSTS && field.mask() & EXCEPTIONS == 0;
        if !(matches!(field.id, Hwreg::MODE | Hwreg::STATUS) || is_trap_status) {
            return Err(HARDWARE_REGISTER);
        }
        let (vcc, in_group) = (self.slot(Register::VCC), self.variant.has_peers);
        self.simple(move |wave| {
            let (execz, vccz) = (wave.exec() == 0, wave.scalars.get::<u64>(vcc) == 0);
            let status = [
                (0, wave.scc()),
                (9, execz),
                (10, vccz),
                (11, in_group),
                (16, true),
            ];
            let value = match field.id {
                Hwreg::MODE => wave.mode.0,
                Hwreg::TRAPSTS => wave.trap_status,
                _ => status.iter().map(|&(bit, on)| u32::from(on) << bit).sum(),
            };
            wave.scalars
                .set(def, (value & field.mask()) >> field.offset);
        });
        Ok(())
    }

    fn set_register(&mut self) -> Translation {
        let (field, value) = (Hwreg::from_bits(self.site.immediate(0)), self.scalar_use(1));
        if !matches!(field.id, Hwreg::MODE | Hwreg::TRAPSTS) {
            return Err(HARDWARE_REGISTER);
        }
        let mask = field.mask();
        self.simple(move |wave| {
            let bits = value.get::<u32>(wave) << field.offset & mask;
            let register = match field.id {
                Hwreg::MODE => &mut wave.mode.0,
                _ => &mut wave.trap_status,
            };
            *register = *register & !mask | bits;
        });
        Ok(())
    }
}

/// Where the fork and join stack keeps a mask and an address.
fn stack_entry(depth: u32, declared: u16) -> Result<[Slot; 2], Box<Problem>> {
    let entry = Register::sgprs(4 * depth as u16, 4);
    if entry.indices().end > declared {
        let predicate =
            format!("needs {entry} for its stack, but the kernel declares {declared} SGPRs");
        return Err(Problem::new(FindingKind::UndeclaredRegister, predicate).register(entry));
    }
    Ok([0, 2].map(|dword| Slot(entry.index as u8 + dword)))
}
