//! The assembler and the disassembler, in LLVM's syntax.
//!
//! ```
//! use wavestep_isa::Chip;
//! use wavestep_isa::asm::{assemble_words, disassemble_words};
//!
//! let words = assemble_words("top: v_add_f32 v0, 1.0, s4\n s_branch top", Chip::Tahiti)?;
//! let text = disassemble_words(&words, Chip::Tahiti);
//! assert_eq!(text, "v_add_f32_e64 v0, 1.0, s4\ns_branch -3\n");
//! # Ok::<(), wavestep_isa::asm::AsmError>(())
//! ```

mod assembler;
mod directive;
pub(crate) mod expression;
mod header;
pub(crate) mod lexer;
mod listing;
mod names;
mod r600;
mod r600_listing;
mod si_listing;
mod unlink;
mod yaml;

use std::ops::Range;

pub use listing::{disassemble, disassemble_words};

use crate::Chip;
use crate::object::{CodeObject, Location};
use assembler::Assembler;

/// Why text cannot be assembled.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}:{column}: {message}")]
#[non_exhaustive]
pub struct AsmError {
    /// What is wrong.
    pub message: String,
    /// The bytes of the text at fault.
    pub span: Range<usize>,
    /// The line, from 1.
    pub line: usize,
    /// The column in characters, from 1.
    pub column: usize,
    /// Whether LLVM would take the text, and only this assembler lacks the feature.
    pub unsupported: bool,
}

/// An [`AsmError`] before its line is counted.
#[derive(Debug)]
pub(crate) struct Fault {
    span: Range<usize>,
    message: String,
    unsupported: bool,
}

impl Fault {
    pub fn new(span: Range<usize>, message: impl Into<String>) -> Self {
        Self {
            span,
            message: message.into(),
            unsupported: false,
        }
    }

    fn unsupported(span: Range<usize>, message: impl Into<String>) -> Self {
        Self {
            unsupported: true,
            ..Self::new(span, message)
        }
    }

    fn locate(self, text: &str) -> AsmError {
        let before = &text[..text.floor_char_boundary(self.span.start)];
        let line = before.rsplit('\n').next().unwrap_or("");
        AsmError {
            message: self.message,
            span: self.span,
            line: 1 + before.matches('\n').count(),
            column: 1 + line.trim_start_matches('\u{feff}').chars().count(),
            unsupported: self.unsupported,
        }
    }
}

/// Says that `written` is no mnemonic, with any of `known` that is close to its `normal` form.
pub(crate) fn unknown_instruction(
    written: &str,
    normal: &str,
    known: impl Iterator<Item = impl AsRef<str>>,
) -> String {
    const LONGEST: usize = 40;
    let distance = |it: &dyn AsRef<str>| strsim::damerau_levenshtein(normal, it.as_ref());
    let nearest = known
        .filter(|_| normal.len() < LONGEST)
        .min_by_key(|it| distance(it));
    match nearest.filter(|it| distance(it) <= 2) {
        Some(near) => format!(
            "unknown instruction `{written}`; the nearest is `{}`",
            near.as_ref()
        ),
        None => format!("unknown instruction `{written}`"),
    }
}

/// An assembled object.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Assembly {
    /// The object.
    pub object: CodeObject,
    /// Where each statement of the code went, and the bytes of the text that it came from.
    pub origins: Vec<(Location, Range<usize>)>,
}

/// Assembles a relocatable object. By default the chip is the one that the text names, else Tahiti.
pub fn assemble(text: &str, chip: Option<Chip>) -> Result<Assembly, AsmError> {
    Assembler::read(text, chip)
        .and_then(Assembler::into_object)
        .map_err(|fault| fault.locate(text))
}

/// Assembles bare instruction words, which have one section and no relocation.
pub fn assemble_words(text: &str, chip: impl Into<Option<Chip>>) -> Result<Vec<u32>, AsmError> {
    Assembler::read(text, chip.into())
        .and_then(Assembler::into_words)
        .map_err(|fault| fault.locate(text))
}
