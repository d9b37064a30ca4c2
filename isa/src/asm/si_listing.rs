//! gfx6 and gfx7 words as lines of a listing.

use super::listing::long;
use crate::Chip;
use crate::si::{Instruction, Operand, Type, Waitcnt, decode};

pub(super) fn disassemble_words(mut words: &[u32], chip: Chip) -> String {
    let mut text = String::new();
    while !words.is_empty() {
        let line = Line::decode(words, chip);
        text += &line.text(None);
        text += &line.remark.map_or("\n".into(), |it| format!(" ; {it}\n"));
        words = &words[line.words.len()..];
    }
    text
}

/// An instruction, or words that no instruction's text gives back.
pub(super) struct Line<'a> {
    pub words: &'a [u32],
    pub instruction: Option<Instruction>,
    pub remark: Option<String>,
}

impl<'a> Line<'a> {
    pub fn decode(words: &'a [u32], chip: Chip) -> Self {
        let (length, instruction, remark) = match decode(words, chip) {
            Err(error) => (1, None, Some(error.to_string())),
            Ok(it) => match it.encode(chip) {
                Ok(own) if words.starts_with(&own) => (own.len(), Some(it.clone()), counts(&it)),
                Ok(own) => (
                    own.len(),
                    None,
                    Some(format!("{it} (with unused bits set)")),
                ),
                Err(why) => (
                    it.dwords().min(words.len()),
                    None,
                    Some(format!("{it} ({why})")),
                ),
            },
        };
        Self {
            words: &words[..length],
            instruction,
            remark,
        }
    }

    pub fn text(&self, symbol: Option<&str>) -> String {
        match (&self.instruction, symbol) {
            (Some(instruction), Some(symbol)) => instruction.to_string_with(symbol),
            (Some(instruction), None) => instruction.to_string(),
            (None, _) => long(self.words),
        }
    }

    pub fn branch_target(&self, offset: u64) -> Option<u64> {
        let distance = self.instruction.as_ref()?.branch_distance()?;
        (offset + 4).checked_add_signed(4 * i64::from(distance))
    }
}

/// What a wait means, where bits for later chips make it print as a number.
fn counts(instruction: &Instruction) -> Option<String> {
    match (instruction.opcode.uses(), instruction.uses.first()?.operand) {
        ([Type::Waitcnt], Operand::Immediate(bits)) => {
            let wait = Waitcnt::from_bits(bits);
            (wait.bits() != bits).then(|| wait.to_string())
        }
        _ => None,
    }
}
