//! Names of symbols and sections, as a listing can spell them.

use std::collections::HashSet;

use crate::object::{Definition, Section, Symbol, SymbolKind};
use crate::si::parse::is_reserved_name;

pub(super) fn quoted(name: &str) -> String {
    let is_plain = name.starts_with(|c: char| !c.is_ascii_digit())
        && !name
            .trim_start_matches('.')
            .starts_with(|c: char| c.is_ascii_digit())
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_.$".contains(c));
    if is_plain && name != "." && !is_reserved_name(name) {
        return name.to_owned();
    }
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if c.is_ascii_control() => format!("\\{:03o}", c as u8),
        _ => c.into(),
    };
    format!("\"{}\"", name.chars().map(escape).collect::<String>())
}

/// Text has one name space, where an object can repeat a section's or a local symbol's name.
pub(super) fn make_names_unique(sections: &mut [Section], symbols: &mut [Symbol]) {
    let mut taken = HashSet::new();
    let mut suffix = 0;
    let mut claim = |name: &mut String| {
        let stem = name.clone();
        while name.is_empty() || !taken.insert(name.clone()) {
            suffix += 1;
            *name = format!("{stem}_{suffix}");
        }
    };
    sections.iter_mut().for_each(|it| claim(&mut it.name));
    for global in [true, false] {
        for symbol in symbols.iter_mut().filter(|it| it.global == global) {
            match (symbol.kind, symbol.definition) {
                (SymbolKind::Section, Definition::At(at)) => {
                    symbol.name.clone_from(&sections[at.section].name);
                }
                _ => claim(&mut symbol.name),
            }
        }
    }
}
