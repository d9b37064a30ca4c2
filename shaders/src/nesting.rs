//! Refuses a source that nests too deep for `naga`, which recurses once for each level.
//!
//! In text, each operator of an expression and each `else` of a chain counts as a level, as in its tree.

use std::collections::HashSet;

use pp_rs::pp::Preprocessor;
use pp_rs::token::{Punct, TokenValue};
use spirv::Op;

use crate::words::words;

pub const MAX_DEPTH: usize = 4096;
/// Macros can multiply a short text.
pub const MAX_TOKENS: usize = 10_000_000;

/// The stack on which every source within the limit can be read.
pub const STACK_BYTES: usize = MAX_DEPTH * (64 << 10);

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

pub fn in_glsl(text: &str) -> Option<usize> {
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

pub fn in_wgsl(text: &str) -> Option<usize> {
    too_deep(words(text).map(|(offset, word)| {
        let kind = match word {
            "(" | "[" | "{" => Token::Open,
            ")" | "]" => Token::Close,
            "}" => Token::CloseBlock,
            ";" | "," => Token::End,
            "else" => Token::Else,
            _ if word.len() == 1 && "+-*/%&|^!~<>=.".contains(word) => Token::Operator,
            _ => Token::Other,
        };
        (offset, kind)
    }))
}

pub fn in_spirv(words: &[u32]) -> bool {
    let (mut merges, mut rest) = (HashSet::new(), words.get(5..).unwrap_or_default());
    while let [head, operands @ ..] = rest {
        match (Op::from_u32(head & 0xffff), operands.first()) {
            (Some(Op::SelectionMerge | Op::LoopMerge), Some(label)) => merges.insert(label),
            (Some(Op::Label), Some(label)) => merges.remove(label),
            _ => false,
        };
        if merges.len() > MAX_DEPTH {
            return true;
        }
        rest = rest.get((head >> 16).max(1) as usize..).unwrap_or_default();
    }
    false
}
