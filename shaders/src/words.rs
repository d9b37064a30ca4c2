//! Cuts GLSL or WGSL into words, comments and single characters.

pub fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Each with its offset. Together they are the whole text.
pub fn words(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let (offset, first) = (text.len() - rest.len(), rest.chars().next()?);
        let length = match rest.get(..2) {
            Some("//") => rest.find('\n'),
            Some("/*") => rest[2..].find("*/").map(|inner| inner + 4),
            _ if is_word(first) => rest.find(|c| !is_word(c)),
            _ => Some(first.len_utf8()),
        };
        let word;
        (word, rest) = rest.split_at(length.unwrap_or(rest.len()));
        Some((offset, word))
    })
}

pub type Token<'t> = (usize, &'t str);

/// The [`words`] without blanks and comments.
pub fn tokens(text: &str) -> Vec<Token<'_>> {
    let is_blank =
        |word: &str| word.trim().is_empty() || word.starts_with("//") || word.starts_with("/*");
    words(text).filter(|it| !is_blank(it.1)).collect()
}
