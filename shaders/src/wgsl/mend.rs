//! Rewrites what `naga` does not know, and the constant expressions that it evaluates wrongly or not
//! at all. Lines keep their numbers.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use naga::{Expression, Handle, Literal, ScalarKind};

use crate::words::{Token, tokens};

fn joined(tokens: &[Token<'_>]) -> String {
    tokens.iter().map(|it| it.1).collect()
}

/// The text from the first token to the last.
fn extent(tokens: &[Token<'_>]) -> Option<Range<usize>> {
    Some(tokens.first()?.0..tokens.last().map(|it| it.0 + it.1.len())?)
}

/// `naga` has the subgroup functions but for `subgroupElect`, and refuses the directive that enables them.
pub fn enable_subgroups(text: &str) -> String {
    let tokens = tokens(text);
    let mut edits = Vec::new();
    for directive in tokens.split_inclusive(|it| it.1 == ";") {
        let place = directive.iter().position(|it| it.1 == "subgroups");
        let Some(at) = place.filter(|_| directive[0].1 == "enable") else {
            continue;
        };
        let count = 1 + usize::from(directive.get(at + 1).is_some_and(|it| it.1 == ","));
        let is_alone = directive.len() == count + 2;
        let dropped = if is_alone {
            directive
        } else {
            &directive[at..at + count]
        };
        edits.extend(dropped.iter().map(|&it| (it, " ".repeat(it.1.len()))));
    }
    if !edits.is_empty() && !tokens.windows(2).any(|it| joined(it) == "fnsubgroupElect") {
        for call in tokens
            .windows(3)
            .filter(|it| joined(it) == "subgroupElect()")
        {
            let parts = ["(subgroupExclusiveAdd", "(1u", ") == 0u)"];
            edits.extend(call.iter().copied().zip(parts.map(String::from)));
        }
    }
    edits.sort_unstable();
    let mut mended = String::new();
    let mut done = 0;
    for ((offset, old), new) in edits {
        mended += &text[std::mem::replace(&mut done, offset + old.len())..offset];
        mended += &new;
    }
    mended + &text[done..]
}

/// `naga` takes a `vec2f()` within another vector for one component, but not a `vec2f(0)`.
pub fn spell_out_zero_vectors(text: &str) -> String {
    let tokens = tokens(text);
    let mut aliases = HashMap::new();
    let mut declared = HashSet::new();
    for (start, window) in tokens.windows(4).enumerate() {
        match [0, 1, 2, 3].map(|at| window[at].1) {
            ["alias", name, "=", _] => _ = aliases.insert(name, start + 3),
            ["fn" | "struct", name, ..] => _ = declared.insert(name),
            _ => {}
        }
    }
    // The token that spells out the type which the one at `at` names.
    let meaning = |at: usize| {
        let meanings =
            std::iter::successors(Some(at), |&it| aliases.get(tokens.get(it)?.1).copied());
        meanings.take(64).last().unwrap_or(at)
    };
    let word = |at: usize| tokens.get(at).map_or("", |it| it.1);
    let is_vector = |name: &str| {
        let suffix = name
            .strip_prefix("vec")
            .and_then(|it| it.strip_prefix(['2', '3', '4']));
        matches!(suffix, Some("" | "f" | "h" | "i" | "u")) && !declared.contains(name)
    };
    let (mut mended, mut done) = (String::new(), 0);
    for at in (0..tokens.len()).filter(|&at| is_vector(word(meaning(at)))) {
        let length = match tokens[at + 1..] {
            [(_, "("), (_, ")"), ..] => 1,
            [(_, "<"), _, (_, ">"), (_, "("), (_, ")"), ..] => 4,
            _ => continue,
        };
        let close = tokens[at + length + 1].0;
        mended += &text[std::mem::replace(&mut done, close)..close];
        let is_boolean = word(meaning(at) + 1) == "<" && word(meaning(meaning(at) + 2)) == "bool";
        mended += if is_boolean { "false" } else { "0" };
    }
    mended + &text[done..]
}

/// The offset of a vector that may have a vector of a zero struct, array or matrix among its
/// arguments. `naga` miscounts that one too, and no spelling helps.
pub fn find_hidden_zero_vector(text: &str) -> Option<usize> {
    let tokens = tokens(text);
    let named_by = |keyword| {
        tokens
            .windows(2)
            .filter(move |it| it[0].1 == keyword)
            .map(|it| it[1].1)
    };
    let aliases: HashSet<_> = named_by("alias").collect();
    let types: HashSet<_> = named_by("struct").chain(named_by("alias")).collect();
    let functions: HashSet<_> = named_by("fn").collect();
    let is_type = |name: &str| {
        name == ">" || types.contains(name) || name.starts_with("mat") && !functions.contains(name)
    };
    let holds_zero = |own: &[Token<'_>], zeros: &HashSet<&str>| {
        own.iter().any(|it| zeros.contains(it.1))
            || own
                .windows(3)
                .any(|it| is_type(it[0].1) && [it[1].1, it[2].1] == ["(", ")"])
    };
    let statements = tokens.split(|it| matches!(it.1, ";" | "{" | "}"));
    let mut constants: Vec<_> = statements
        .filter(|it| matches!(it, [(_, "const"), _, ..]))
        .collect();
    let mut zeros = HashSet::new();
    loop {
        let found: Vec<_> = constants
            .extract_if(.., |it| holds_zero(it, &zeros))
            .collect();
        if found.is_empty() {
            break;
        }
        zeros.extend(found.iter().map(|it| it[1].1));
    }
    (0..tokens.len()).find_map(|at| {
        let size = tokens[at]
            .1
            .strip_prefix("vec")
            .and_then(|it| it.get(..1)?.parse().ok());
        let size = size.or(aliases.contains(tokens[at].1).then_some(4))?;
        let open = at + if tokens.get(at + 1)?.1 == "<" { 4 } else { 1 };
        let call = tokens
            .get(open..)
            .filter(|it| it.first().is_some_and(|it| it.1 == "("))?;
        let (mut depth, mut count) = (0, 1);
        let mut in_template = false;
        let end = call.windows(2).position(|it| {
            in_template = it[0].1 == "array" || in_template && it[0].1 != "(";
            depth += i32::from(it[0].1 == "(") - i32::from(it[0].1 == ")");
            count += usize::from(depth == 1 && !in_template && it[0].1 == "," && it[1].1 != ")");
            depth == 0
        })?;
        ((2..size).contains(&count) && holds_zero(&call[..end], &zeros)).then_some(tokens[at].0)
    })
}

/// Does without `naga`'s evaluation of the call at `offset`.
pub fn constant_at(text: &str, offset: usize) -> Option<String> {
    let tokens = tokens(text);
    let call = tokens.partition_point(|it| it.0 < offset);
    let count = |brace| tokens[..call].iter().filter(|it| it.1 == brace).count();
    let (range, replacement) = if count("{") > count("}") {
        // In a function it can as well be computed when the shader runs.
        let mut statement = tokens[..call]
            .iter()
            .rev()
            .take_while(|it| !matches!(it.1, ";" | "{" | "}"));
        let keyword = statement.find(|it| it.1 == "const")?;
        (extent(&[*keyword])?, "let  ".into())
    } else {
        evaluate_bitcast(text, &tokens, call)?
    };
    let breaks = "\n".repeat(text[range.clone()].matches('\n').count());
    Some(
        [
            &text[..range.start],
            &replacement,
            &breaks,
            &text[range.end..],
        ]
        .concat(),
    )
}

/// Has `naga` evaluate the operand in a module of its own, and writes those bits as the result's type.
fn evaluate_bitcast(
    text: &str,
    tokens: &[Token<'_>],
    call: usize,
) -> Option<(Range<usize>, String)> {
    let own = tokens
        .get(call..)
        .filter(|it| it.first().is_some_and(|it| it.1 == "bitcast"))?;
    let open = own.iter().position(|it| it.1 == "(")?;
    let mut depth = 0;
    let close = own.iter().position(|it| {
        depth += i32::from(it.1 == "(") - i32::from(it.1 == ")");
        depth == 0 && it.1 == ")"
    })?;
    let ty = joined(own.get(2..open - 1)?);
    let operand = &text[extent(&own[open + 1..close])?];
    let declarations = declarations_behind(text, tokens, &own[..close]);
    // An abstract integer too large for an `i32` is taken as a `u32`.
    let module = ["", "u32"].into_iter().find_map(|conversion| {
        let probe = format!("{declarations} var<private> probed_type: {ty}; var<private> probed = {conversion}({operand});");
        naga::front::wgsl::parse_str(&probe).ok()
    })?;
    let variable = |name| {
        module
            .global_variables
            .iter()
            .map(|it| it.1)
            .find(|it| it.name.as_deref() == Some(name))
    };
    let scalar = module.types[variable("probed_type")?.ty].inner.scalar()?;
    let bytes = bytes_of(&module, variable("probed")?.init?)?;
    let literal = |bytes: &[u8]| {
        let bits = bytes
            .iter()
            .rfold(0, |high, &low| high << 8 | u32::from(low));
        match (scalar.kind, scalar.width) {
            (ScalarKind::Float, 2) => format!("{:e}h", half::f16::from_bits(bits as u16).to_f32()),
            (ScalarKind::Float, _) => format!("{:e}f", f32::from_bits(bits)),
            (ScalarKind::Sint, _) => format!("i32({})", bits.cast_signed()),
            _ => format!("{bits}u"),
        }
    };
    let literals: Vec<_> = bytes.chunks(scalar.width.into()).map(literal).collect();
    Some((
        extent(&own[..=close])?,
        format!("{ty}({})", literals.join(",")),
    ))
}

/// The module's declarations that `expression` depends on.
fn declarations_behind(text: &str, tokens: &[Token<'_>], expression: &[Token<'_>]) -> String {
    let mut depth = 0;
    let all = tokens.split_inclusive(|it| {
        depth += i32::from(it.1 == "{") - i32::from(it.1 == "}");
        depth == 0 && matches!(it.1, ";" | "}")
    });
    let mut declared = HashMap::new();
    let mut needed = String::new();
    for declaration in all {
        match *declaration {
            [(_, "const" | "alias" | "struct"), (_, name), ..] => {
                _ = declared.insert(name, declaration)
            }
            [(_, "enable"), ..] => needed.extend(extent(declaration).map(|it| &text[it])),
            _ => {}
        }
    }
    let mut pending = expression.to_vec();
    while let Some((_, name)) = pending.pop() {
        if let Some(declaration) = declared.remove(name) {
            needed.extend(extent(declaration).map(|it| &text[it]));
            pending.extend(declaration);
        }
    }
    needed
}

fn bytes_of(module: &naga::Module, expression: Handle<Expression>) -> Option<Vec<u8>> {
    Some(match module.global_expressions[expression] {
        Expression::Literal(Literal::F16(value)) => value.to_le_bytes().into(),
        Expression::Literal(Literal::F32(value)) => value.to_le_bytes().into(),
        Expression::Literal(Literal::I32(value)) => value.to_le_bytes().into(),
        Expression::Literal(Literal::U32(value)) => value.to_le_bytes().into(),
        Expression::Constant(constant) => bytes_of(module, module.constants[constant].init)?,
        Expression::ZeroValue(ty) => vec![0; module.types[ty].inner.size(module.to_ctx()) as usize],
        Expression::Splat { size, value } => bytes_of(module, value)?.repeat(size as usize),
        Expression::Compose { ref components, .. } => {
            let parts = components.iter().map(|&it| bytes_of(module, it));
            parts.collect::<Option<Vec<_>>>()?.concat()
        }
        _ => return None,
    })
}
