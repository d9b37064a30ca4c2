//! Refuses the GLSL that glslang is known to translate wrongly.

use spirv::Op;

use crate::ReadError;
use crate::spirv::Binary;
use crate::words::{Token, is_word, tokens};

/// `expanded` is the source after its preprocessor.
pub fn check(expanded: &str, binary: &Binary) -> Result<(), ReadError> {
    let refusal = |what, location| ReadError {
        is_unsupported: true,
        ..ReadError::new(format!("glslang mistranslates {what}"), location)
    };
    // The loop's test would see the variable.
    let declares = |it: &[Token<'_>]| {
        it[0].1 == "do"
            && !["return", "do"].contains(&it[1].1)
            && it[1..].iter().all(|it| it.1.starts_with(is_word))
    };
    if tokens(expanded).windows(3).any(declares) {
        return Err(refusal(
            "a declaration as the body of `do`; put braces around it",
            None,
        ));
    }
    // The index would be read after the call, which may have changed it.
    for statement in binary.instructions.split(|it| it.op == Op::Store) {
        let mut rest = statement.iter();
        let copies_out = rest.any(|it| {
            it.op == Op::Load
                && it
                    .operands
                    .first()
                    .is_some_and(|&from| binary.name(from, None) == "tempArg")
        });
        let is_variable = |index: &u32| !binary.scalar_constants.contains_key(index);
        if copies_out
            && let Some(chain) =
                rest.find(|it| it.op == Op::AccessChain && it.rest(1).iter().any(is_variable))
        {
            return Err(refusal(
                "an `out` argument that is both converted and indexed by a variable",
                chain.location,
            ));
        }
    }
    Ok(())
}
