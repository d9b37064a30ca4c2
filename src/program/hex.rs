//! Instruction words as people paste them: words, bytes, a C array, or a dump with offsets.

use std::ops::Range;

/// The bytes of the text that are at fault, and why.
type Problem = (Range<usize>, String);

/// The numbers of one line, as slices of the text.
struct Line<'a> {
    tokens: Vec<&'a str>,
    /// Whether its first token is set apart, by a colon or by a wider gap than the others have.
    has_colon: bool,
    has_gap: bool,
    /// Whether `xxd`'s column of characters follows.
    has_characters: bool,
}

struct Dump<'a> {
    text: &'a str,
    lines: Vec<Line<'a>>,
    is_array: bool,
}

/// Parses words such as `bf810000` or `0xBF810000,`, or else bytes in the order of memory.
pub(crate) fn parse_hex_words(text: &str) -> Result<Vec<u32>, Problem> {
    let text = blank_comments(text);
    let mut dump = Dump::new(&text)?;
    dump.remove_offsets()?;
    dump.words()
}

/// Spaces take the place of comments and of `hexdump -C`'s characters, so that no byte moves.
fn blank_comments(text: &str) -> String {
    let (mut clean, mut rest) = (String::new(), text);
    while let Some(start) = rest.find(['#', ';', '|', '/']) {
        let after = &rest[start..];
        let length = if after.starts_with("/*") {
            after.find("*/").map_or(0, |end| end + 2)
        } else if after.starts_with('/') && !after.starts_with("//") {
            0
        } else {
            after.find('\n').unwrap_or(after.len())
        };
        clean += &rest[..start + usize::from(length == 0)];
        clean.extend(
            after
                .bytes()
                .take(length)
                .map(|it| if it == b'\n' { '\n' } else { ' ' }),
        );
        rest = &after[length.max(1)..];
    }
    clean + rest
}

/// The digits of a number, and whether `0x` stood before them.
fn digits(token: &str) -> (&str, bool) {
    match token.strip_prefix("0x").or(token.strip_prefix("0X")) {
        Some(digits) => (digits.trim_end_matches(['u', 'U', 'l', 'L']), true),
        None => (token, false),
    }
}

impl<'a> Line<'a> {
    fn new(text: &'a str) -> Self {
        let split = |text: &'a str| {
            let tokens = text.split(|it: char| it.is_whitespace() || ",[]".contains(it));
            tokens.filter(|it| !it.is_empty())
        };
        if let Some((offset, rest)) = text.split_once(':') {
            // gdb puts a symbol after the address.
            let offset = split(offset).take(1);
            let (data, characters) = rest.trim().split_once("  ").unwrap_or((rest, ""));
            let is_data = |it: &str| digits(it).0.bytes().all(|it| it.is_ascii_hexdigit());
            let has_characters = !split(characters).all(is_data);
            return Self {
                tokens: offset
                    .chain(split(if has_characters { data } else { rest }))
                    .collect(),
                has_colon: true,
                has_gap: false,
                has_characters,
            };
        }
        let tokens: Vec<_> = split(text).collect();
        let gap = |[a, b]: &[&str; 2]| b.as_ptr().addr() - a.as_ptr().addr() - a.len();
        let mut gaps = tokens.array_windows().map(gap);
        Self {
            has_gap: gaps
                .next()
                .zip(gaps.min())
                .is_some_and(|(first, least)| first > least),
            tokens,
            has_colon: false,
            has_characters: false,
        }
    }
}

impl<'a> Dump<'a> {
    fn new(text: &'a str) -> Result<Self, Problem> {
        let is_in_a_dump = |at: usize| {
            text[..at]
                .rsplit('\n')
                .next()
                .is_some_and(|it| it.contains(": "))
        };
        let array = text.find('{').filter(|&at| !is_in_a_dump(at));
        let mut body = text;
        if let Some(start) = array {
            let unclosed = || (start..start + 1, "this array has no `}`".to_owned());
            let end = start + text[start..].find('}').ok_or_else(unclosed)?;
            if let Some(second) = text[end..].find('{').map(|it| end + it) {
                let why = "this is a second array, and only one can be the program";
                return Err((second..second + 1, why.into()));
            }
            body = &text[start + 1..end];
        }
        let lines = body.lines().map(Line::new);
        Ok(Self {
            text,
            lines: lines.filter(|it| !it.tokens.is_empty()).collect(),
            is_array: array.is_some(),
        })
    }

    fn problem(&self, token: &str, why: &str) -> Problem {
        let start = token.as_ptr().addr() - self.text.as_ptr().addr();
        (start..start + token.len(), format!("`{token}` {why}"))
    }

    /// The first column holds offsets if it counts what lies between them.
    fn remove_offsets(&mut self) -> Result<(), Problem> {
        let Some(first) = self
            .lines
            .first()
            .filter(|it| it.tokens.len() > 1 && !self.is_array)
        else {
            return Ok(());
        };
        let data = self.lines.iter().flat_map(|it| &it.tokens[1..]);
        let widest = data.map(|it| digits(it).0.len()).max().unwrap_or(0);
        let (offset, has_prefix) = digits(first.tokens[0]);
        let is_no_datum =
            first.has_colon || offset.len() != widest && (!has_prefix || offset.len() > widest);
        let offset =
            |line: &Line<'_>, radix| u64::from_str_radix(digits(line.tokens[0]).0, radix).ok();
        // In each radix and unit, the number of lines that follow on from the one before.
        let follows = |(radix, unit): (u32, u64)| {
            let is_next = |[line, next]: &&[Line<'_>; 2]| {
                let bytes = (line.tokens.len() as u64 - 1) * widest.div_ceil(2) as u64;
                let step = offset(next, radix)
                    .zip(offset(line, radix))
                    .and_then(|(b, a)| b.checked_sub(a));
                step.and_then(|it| it.checked_mul(unit)) == Some(bytes)
            };
            self.lines.array_windows().take_while(is_next).count()
        };
        let countings = [(16, 1), (16, 4), (10, 1), (10, 4), (8, 1)];
        let followed = countings.map(follows).into_iter().max().unwrap_or(0);
        let is_whole = followed + 1 == self.lines.len();
        // The R600 family's vertex shaders start with a word of zeros, and often an address follows.
        let has_column = is_no_datum
            || first.has_gap && (followed > 0 || offset(first, 16) == Some(0))
            || is_whole && (followed > 1 || followed == 1 && first.tokens.len() > 2)
            || followed > 2;
        if has_column && !is_whole {
            let why = "should be the next offset, so lines are missing or the first column holds no offsets";
            return Err(self.problem(self.lines[followed + 1].tokens[0], why));
        }
        for line in self.lines.iter_mut().filter(|_| has_column) {
            line.tokens.remove(0);
        }
        Ok(())
    }

    fn words(&self) -> Result<Vec<u32>, Problem> {
        let tokens: Vec<_> = self
            .lines
            .iter()
            .flat_map(|it| it.tokens.iter().copied())
            .collect();
        let Some(&widest) = tokens.iter().rev().max_by_key(|it| digits(it).0.len()) else {
            return Ok(Vec::new());
        };
        let are_bytes = digits(widest).0.len() <= 2;
        let numbers = tokens
            .iter()
            .map(|it| self.number(it, if are_bytes { 2 } else { 8 }));
        let has_characters = self.lines.iter().any(|it| it.has_characters);
        let is_hexadecimal = digits(widest).0.bytes().all(|it| it.is_ascii_hexdigit());
        if !are_bytes && is_hexadecimal && (digits(widest).0.len() <= 4 || has_characters) {
            let why = "is a group of bytes that could be in either order: dump single bytes, as `xxd -g1` does";
            return Err(self.problem(widest, why));
        }
        let numbers = numbers.collect::<Result<Vec<_>, _>>()?;
        if !are_bytes {
            return Ok(numbers);
        }
        let (words, rest) = numbers.as_chunks::<4>();
        if !rest.is_empty() {
            let why = "is in a list of bytes that is no whole number of words; a word has 8 digits";
            return Err(self.problem(tokens[4 * words.len()], why));
        }
        Ok(words
            .iter()
            .map(|it| u32::from_le_bytes(it.map(|byte| byte as u8)))
            .collect())
    }

    /// One without `0x` must have all its `width` in digits, and in C it would be decimal.
    fn number(&self, token: &str, width: usize) -> Result<u32, Problem> {
        let (digits, has_prefix) = digits(token);
        if self.is_array && !has_prefix && token != "0" {
            return Err(self.problem(token, "has no `0x`, so it could be decimal or hexadecimal"));
        }
        let is_whole = has_prefix || self.is_array || digits.len() == width;
        let is_number = is_whole && digits.len() <= 8 && !digits.starts_with('+');
        let number = u32::from_str_radix(digits, 16).ok().filter(|_| is_number);
        let what = if width == 2 { "byte of 2" } else { "word of 8" };
        number.ok_or_else(|| self.problem(token, &format!("is not a {what} hexadecimal digits")))
    }
}

#[cfg(test)]
mod tests {
    use super::parse_hex_words;

    const WORDS: [u32; 5] = [
        0xe030_2000,
        0x8000_0100,
        0x0602_0301,
        0x7b3b_2341,
        0xbf81_0000,
    ];

    #[test]
    fn every_form_of_a_dump_gives_the_same_words() {
        let forms = [
            "e0302000\n80000100 # one\n06020301, 0x7B3B2341 ; two\n0xbf810000 // three",
            "00 20 30 e0 00 01 00 80 01 03 02 06 41 23 3b 7b 00 00 81 bf",
            "[0x00,0x20,0x30,0xe0,0x0,0x1,0x0,0x80]\n[0x01,0x03,0x02,0x06,0x41,0x23,0x3b,0x7b,0x00,0x00,0x81,0xbf]",
            "static const uint32_t code[5] = { /* 0:\n */ 0xe0302000u, 0x80000100U,\n 0x6020301, 0x7b3b2341, 0xbf810000 };",
            "unsigned char a[] = {\n 0, 0x20, 0x30, 0xe0, 0, 0x01, 0, 0x80, 0x01, 0x03, 0x02, 0x06,\n 0x41, 0x23, 0x3b, 0x7b, 0, 0, 0x81, 0xbf\n};\nunsigned int a_len = 20;",
            "00000000  e0302000 80000100 06020301 7b3b2341\n00000010  bf810000",
            "00000100 e0302000 80000100 06020301 7b3b2341\n00000110 bf810000",
            "00000000  e0302000 80000100 06020301 7b3b2341 bf810000",
            "0000000 e0302000 80000100 06020301 7b3b2341\n0000020 bf810000\n0000024",
            "0000 e0302000 80000100\n0002 06020301 7b3b2341\n0004 bf810000",
            "0x7ffff7a00000 <code>:\t0xe0302000\t0x80000100\t0x06020301\t0x7b3b2341\n0x7ffff7a00010 <code+16>:\t0xbf810000",
            "00000000  00 20 30 e0 00 01 00 80  01 03 02 06 41 23 3b 7b  |. 0.........A#;{|\n00000010  00 00 81 bf  |....|\n00000014",
            "00000000: 00 20 30 e0 00 01 00 80 01 03 02 06 41 23 3b 7b  . 0.........A#;{\n00000010: 00 00 81 bf          ....",
        ];
        for form in forms {
            assert_eq!(parse_hex_words(form), Ok(WORDS.to_vec()), "{form}");
        }
    }

    #[test]
    fn words_that_start_like_offsets_stay_words() {
        let call_then_clause = "00000000 84c00000\n00000004 a0000000\n00000000 80200000";
        assert_eq!(parse_hex_words(call_then_clause).unwrap().len(), 6);
        assert_eq!(
            parse_hex_words("00000000 84c00000 00000004").unwrap().len(),
            3
        );
        assert_eq!(parse_hex_words("0x4, 0xa0000000"), Ok(vec![4, 0xa000_0000]));
    }

    #[test]
    fn an_ambiguity_is_named_at_its_place() {
        let cases = [
            (
                "00000000: 0020 30e0 0001 0080  . 0.....",
                "0020",
                "either order",
            ),
            (
                "00000000: 002030e0 00010080  . 0.....",
                "002030e0",
                "either order",
            ),
            ("0x2000, 0xe030", "0x2000", "either order"),
            (
                "0x00, 0x20, 0x30, 0xe0, 0x01",
                "0x01",
                "no whole number of words",
            ),
            ("{ 0xe0302000, 12345678 }", "12345678", "decimal"),
            (
                "00000000  e0302000 80000100\n*\n00000040  bf810000",
                "*",
                "lines are missing",
            ),
            ("0xbf810000e0302000", "0xbf810000e0302000", "not a word"),
            (
                "a[] = { 0xe0302000 }\nb[] = { 0xbf810000 }",
                "{",
                "second array",
            ),
        ];
        for (text, token, reason) in cases {
            let (span, why) = parse_hex_words(text).unwrap_err();
            assert_eq!(&text[span], token);
            assert!(why.contains(reason), "{why}");
        }
    }
}
