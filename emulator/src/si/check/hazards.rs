//! Pairs of instructions that need wait states between them.

use wavestep_isa::si::{Encoding, File, Hwreg, Opcode, Operand, Register};

use crate::FindingKind;
use crate::exec::problem::Problem;
use crate::si::Variant;
use crate::si::block::Site;
use crate::si::mode::Mode;

/// No rule asks for more wait states than this.
const LONGEST: u32 = 5;

/// An instruction that could start a hazard.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Producer {
    site: Site,
    /// Wait states since.
    passed: u32,
    /// One bit for each scalar register that it wrote and that nothing has written since.
    sgprs: u128,
}

impl Producer {
    fn wrote(&self, register: Register) -> bool {
        self.sgprs & sgpr_bits(&[register]) != 0
    }
}

fn sgpr_bits(registers: &[Register]) -> u128 {
    let scalars = registers
        .iter()
        .filter(|register| register.file == File::Scalar);
    (scalars.flat_map(|register| register.indices())).fold(0, |bits, index| bits | 1 << index)
}

/// The producers among the last few instructions.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Recent(Vec<Producer>);

impl Recent {
    pub fn issue(&mut self, variant: &Variant, site: &Site) -> Option<Box<Problem>> {
        let shortfalls = self.0.iter().filter_map(|earlier| {
            let rule = rule(variant, earlier, site).filter(|rule| rule.states > earlier.passed)?;
            Some((rule.states - earlier.passed, rule, &earlier.site))
        });
        let worst = shortfalls.max_by_key(|&(missing, ..)| missing);
        let problem = worst.map(|(missing, rule, earlier)| {
            let Rule { states, what, .. } = rule;
            let plural = if states == 1 { "" } else { "s" };
            let predicate = format!(
                "needs {states} wait state{plural} after {earlier}, which {what}, and has {}; \
                 put `s_nop {}` before it",
                states - missing,
                missing - 1
            );
            let problem = Problem::new(FindingKind::MissingWaitState, predicate);
            rule.register
                .into_iter()
                .fold(problem.earlier(earlier.offset), Problem::register)
        });
        let states = match site.opcode() {
            Opcode::SNop => 1 + (site.immediate(0) & 7),
            _ => 1,
        };
        let sgprs = sgpr_bits(&site.writes);
        self.0.retain_mut(|earlier| {
            earlier.passed += states;
            earlier.sgprs &= !sgprs;
            earlier.passed < LONGEST
        });
        if may_start_hazard(variant, site) {
            self.0.push(Producer {
                site: site.clone(),
                passed: 0,
                sgprs,
            });
        }
        problem
    }
}

#[derive(Clone, Copy)]
struct Rule {
    states: u32,
    /// What the earlier instruction does.
    what: &'static str,
    register: Option<Register>,
}

impl Rule {
    fn new(states: u32, what: &'static str, register: impl Into<Option<Register>>) -> Self {
        Self {
            states,
            what,
            register: register.into(),
        }
    }
}

/// Keeps the history small, so that few routes differ in it.
fn may_start_hazard(variant: &Variant, site: &Site) -> bool {
    let encoding = site.instruction.encoding();
    if encoding == Encoding::Vintrp {
        variant.checks_unconfirmed && variant.chip.si().scalar_load_hazard
    } else if encoding.is_valu() {
        site.writes.iter().any(|write| write.file == File::Scalar)
    } else if encoding.is_salu() {
        variant.checks_unconfirmed
            || set_register(site).is_some()
            || site.opcode() == Opcode::SSetvskip
            || numbered_vcc(variant).is_some_and(|vcc| site.writes(vcc))
    } else {
        wide_store_data(site).is_some()
    }
}

fn rule(variant: &Variant, producer: &Producer, later: &Site) -> Option<Rule> {
    let earlier = &producer.site;
    let encoding = earlier.instruction.encoding();
    if encoding == Encoding::Vintrp {
        let reads_lane = matches!(
            later.opcode(),
            Opcode::VReadlaneB32 | Opcode::VReadfirstlaneB32
        );
        let result = earlier.writes[0];
        (reads_lane && later.reads(result)).then(|| Rule::new(1, "interpolates its source", result))
    } else if encoding.is_valu() {
        after_vector_write(variant, producer, later)
    } else if encoding.is_salu() {
        after_mode_write(earlier, later).or_else(|| after_scalar_write(variant, earlier, later))
    } else {
        // Where `expcnt` guards the data, the check of waits has the stricter rule.
        let data = wide_store_data(earlier).filter(|_| !variant.chip.si().store_holds_data)?;
        let overwrites = later.instruction.encoding().is_valu() && later.writes(data);
        overwrites.then(|| Rule::new(1, "is still reading its data", data))
    }
}

fn after_vector_write(variant: &Variant, earlier: &Producer, later: &Site) -> Option<Rule> {
    let encoding = later.instruction.encoding();
    let mut operands = later.instruction.uses.iter().map(|source| source.operand);
    let written = |operand: Operand| (operand.register()).filter(|&read| earlier.wrote(read));
    let is_stale = |operand| match operand {
        Operand::Vccz | Operand::Execz => [Register::VCC, Register::EXEC]
            .into_iter()
            .find(|&mask| earlier.wrote(mask)),
        _ => None,
    };
    if encoding.is_valu()
        && let Some(mask) = operands.clone().find_map(is_stale)
    {
        return Some(Rule::new(5, "writes VCC or EXEC", mask));
    }
    match later.opcode() {
        Opcode::VReadlaneB32 | Opcode::VWritelaneB32 => {
            let select = written(operands.nth(1)?)?;
            Some(Rule::new(4, "writes its lane select", select))
        }
        Opcode::VDivFmasF32 | Opcode::VDivFmasF64 => {
            let vcc = written(Register::VCC.into())?;
            Some(Rule::new(4, "writes VCC", vcc))
        }
        _ if encoding == Encoding::Smrd && variant.chip.si().scalar_load_hazard => Some(Rule::new(
            4,
            "writes its address",
            operands.find_map(written)?,
        )),
        _ if encoding.is_vmem() && variant.checks_unconfirmed => Some(Rule::new(
            5,
            "writes its address",
            operands.find_map(written)?,
        )),
        _ => None,
    }
}

fn after_mode_write(earlier: &Site, later: &Site) -> Option<Rule> {
    let read = (later.opcode() == Opcode::SGetregB32).then(|| Hwreg::from_bits(later.immediate(0)));
    let reads = |id: u8| read.is_some_and(|field| field.id == id);
    if earlier.opcode() == Opcode::SSetvskip {
        return reads(Hwreg::MODE).then(|| Rule::new(2, "sets VSKIP", None));
    }
    let field = set_register(earlier)?;
    let sets_vskip = field.id == Hwreg::MODE && field.mask() & Mode::VSKIP != 0;
    if reads(field.id) {
        Some(Rule::new(2, "sets that register", None))
    } else if set_register(later).is_some_and(|other| other.id == field.id) {
        Some(Rule::new(1, "sets that register", None))
    } else if sets_vskip && later.instruction.encoding().is_vector() {
        Some(Rule::new(2, "sets VSKIP", None))
    } else {
        None
    }
}

fn after_scalar_write(variant: &Variant, earlier: &Site, later: &Site) -> Option<Rule> {
    let instruction = &later.instruction;
    if matches!(later.opcode(), Opcode::SCbranchVccz | Opcode::SCbranchVccnz) {
        let vcc = numbered_vcc(variant).filter(|&vcc| earlier.writes(vcc))?;
        return Some(Rule::new(1, "writes VCC by its number", vcc));
    }
    if !variant.checks_unconfirmed {
        return None;
    }
    let sends = matches!(later.opcode(), Opcode::SSendmsg | Opcode::STtracedata);
    if (sends || instruction.modifiers.gds) && earlier.writes(Register::M0) {
        return Some(Rule::new(1, "writes M0", Register::M0));
    }
    let base = instruction.uses.first()?.operand.register()?;
    let loads = instruction.encoding() == Encoding::Smrd && variant.chip.si().scalar_load_hazard;
    (loads && base.count == 4 && earlier.writes(base))
        .then(|| Rule::new(4, "writes its descriptor", base))
}

fn set_register(site: &Site) -> Option<Hwreg> {
    matches!(site.opcode(), Opcode::SSetregB32 | Opcode::SSetregImm32B32)
        .then(|| Hwreg::from_bits(site.immediate(0)))
}

fn numbered_vcc(variant: &Variant) -> Option<Register> {
    let slot = variant.declared.slot(Register::VCC.index);
    Some(Register::sgprs(slot.0.into(), 2)).filter(|&alias| alias != Register::VCC)
}

/// The data of a store of more than 64 bits that has neither an SGPR offset nor a descriptor of 256 bits.
fn wide_store_data(site: &Site) -> Option<Register> {
    let instruction = &site.instruction;
    let data = instruction.store_data().filter(|data| data.count > 2)?;
    let sgpr_offset = matches!(instruction.encoding(), Encoding::Mubuf | Encoding::Mtbuf)
        && instruction.uses.last()?.operand.register().is_some();
    let long_descriptor = instruction.encoding() == Encoding::Mimg && !instruction.modifiers.r128;
    (!sgpr_offset && !long_descriptor).then_some(data)
}
