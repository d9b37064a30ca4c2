//! GLSL between glslang's preprocessor and its parser.

use super::glslang::Dialect;
use crate::nesting;

/// What `#line` calls the first file. With no name, its lines would count as the last included file's.
const MAIN_FILE: &str = "\"-\"";

pub fn for_parser(expanded: &str, dialect: Dialect) -> Result<String, String> {
    if nesting::in_text(expanded).is_some() {
        return Err(nesting::error(None).message);
    }
    // It starts with the preamble, which the parser adds again where no `#version` minds it.
    let mut lines: Vec<String> = expanded.lines().skip(1).map(String::from).collect();
    let version = lines.iter().position(|it| it.starts_with("#version "));
    let stated: Option<u32> = version.and_then(|at| lines[at].split(' ').nth(1)?.parse().ok());
    let is_es = version.map_or(dialect == Dialect::Es, |at| {
        lines[at].ends_with(" es") || stated == Some(100)
    });
    let promoted = version.filter(|_| dialect == Dialect::Extended && !is_es);
    // Before 3.30 `#line` numbers itself, and since then the next line.
    let numbered_itself = !is_es && stated.is_none_or(|it| it < 330);
    let correction = u32::from(numbered_itself && promoted.is_some());
    let mut has_directives = false;
    for line in &mut lines {
        let directive = line
            .strip_prefix("#line ")
            .and_then(|it| it.split_once(' '));
        if let Some((Ok(number), file)) = directive.map(|it| (it.0.parse::<u32>(), it.1)) {
            let file = if file.starts_with('"') {
                file
            } else {
                MAIN_FILE
            };
            *line = format!("#line {} {file}", number.saturating_add(correction));
            has_directives = true;
        }
    }
    if let Some(at) = promoted {
        lines[at] = "#version 450 compatibility".into();
    }
    if has_directives {
        let at = version.map_or(0, |it| it + 1);
        let number = at + usize::from(!numbered_itself || promoted.is_some());
        lines.insert(at, format!("#line {number} {MAIN_FILE}"));
    }
    Ok(lines.join("\n") + "\n")
}
