//! Refuses a source that nests too deep for glslang or `naga`, which recurse once for each level.
//!
//! Each operator of an expression and each `else` of a chain counts as a level, as in its tree.

use wavestep_ir::Location;

use crate::ReadError;
use crate::words::words;

pub const MAX_DEPTH: usize = 4096;
/// Macros can multiply a short text.
const MAX_TOKENS: usize = 10_000_000;

/// The stack on which every source within the limit can be read.
pub const STACK_BYTES: usize = MAX_DEPTH * (64 << 10);

pub fn error(location: Option<Location>) -> ReadError {
    let message = format!(
        "the source passes the limit of {MAX_DEPTH} nested blocks and operators, or that of {MAX_TOKENS} tokens"
    );
    ReadError::new(message, location)
}

enum Token {
    Open,
    Close,
    /// The end of a statement or of a list's item.
    End,
    CloseBlock,
    Else,
    Operator,
    Other,
}

/// The offset of the first token past the limit.
fn too_deep(tokens: impl Iterator<Item = (usize, Token)>) -> Option<usize> {
    // The depth at each open bracket, and that at which the last statement ended.
    let (mut open, mut depth, mut last) = (Vec::new(), 0, 0);
    for (count, (offset, token)) in tokens.enumerate() {
        match token {
            Token::Open => {
                depth += 1;
                open.push(depth);
            }
            Token::Close | Token::CloseBlock => depth = open.pop().unwrap_or(0),
            Token::Else => depth = depth.max(last),
            Token::Operator => depth += 1,
            Token::End | Token::Other => {}
        }
        if let Token::End | Token::CloseBlock = token {
            last = std::mem::replace(&mut depth, open.last().copied().unwrap_or(0));
        }
        if depth > MAX_DEPTH || count > MAX_TOKENS {
            return Some(offset);
        }
    }
    None
}

/// Expands macros only to count what they give, which glslang would do with no limit.
#[cfg(feature = "glsl")]
pub fn in_glsl(text: &str) -> Option<usize> {
    use pp_rs::pp::Preprocessor;
    use pp_rs::token::{Punct, TokenValue};

    let tokens = Preprocessor::new(text).map_while(Result::ok).map(|token| {
        let kind = match token.value {
            TokenValue::Punct(Punct::LeftParen | Punct::LeftBracket | Punct::LeftBrace) => {
                Token::Open
            }
            TokenValue::Punct(Punct::RightParen | Punct::RightBracket) => Token::Close,
            TokenValue::Punct(Punct::RightBrace) => Token::CloseBlock,
            TokenValue::Punct(Punct::Semicolon | Punct::Comma) => Token::End,
            TokenValue::Punct(_) => Token::Operator,
            TokenValue::Ident(word) if word == "else" => Token::Else,
            TokenValue::Ident(word) if word == "do" => Token::Operator,
            _ => Token::Other,
        };
        (token.location.start as usize, kind)
    });
    too_deep(tokens)
}

/// For a text without macros.
pub fn in_text(text: &str) -> Option<usize> {
    too_deep(words(text).map(|(offset, word)| {
        let kind = match word {
            "(" | "[" | "{" => Token::Open,
            ")" | "]" => Token::Close,
            "}" => Token::CloseBlock,
            ";" | "," => Token::End,
            "else" => Token::Else,
            "do" => Token::Operator,
            _ if word.len() == 1 && "+-*/%&|^!~<>=.".contains(word) => Token::Operator,
            _ => Token::Other,
        };
        (offset, kind)
    }))
}
