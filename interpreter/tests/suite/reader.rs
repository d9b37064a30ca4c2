//! What the reader takes, and what it says of the rest.

use wavestep_ir::{Abi, AddressSpace, ArgumentLayout, ReadError, Scalar, print};

use crate::support::{Launch, PROGRAMS, cases, each, kernel, read};

#[track_caller]
fn refusal(text: &str) -> ReadError {
    wavestep_ir::read(text, Abi::Mesa)
        .map(drop)
        .expect_err(text)
}

/// Checks that the error is at the `^` in `marked`, and says `message`.
#[track_caller]
fn refuses(marked: &str, message: &str) {
    let before = &marked[..marked.find('^').unwrap()];
    let error = refusal(&marked.replace('^', ""));
    let (line, last) = before.split('\n').enumerate().last().unwrap();
    let place = format!("{}:{}", line + 1, last.chars().count() + 1);
    assert_eq!(error.to_string(), format!("{place}: {message}"));
    assert_eq!(error.span.start, before.len());
}

#[test]
fn opaque_pointers_are_read() {
    let fibonacci = [1, 2, 3, 5, 8, 13, 21, 34, 55, 89];
    let expected = each(64, |id| match id % 3 {
        0 => 4 * fibonacci.into_iter().find(|&n| n >= id).unwrap(),
        1 => 4 * (200 + u32::from(b'"')),
        _ => 4u32.wrapping_neg(),
    });
    assert_eq!(
        Launch::of(64).run_module(&read(PROGRAMS[0])).exact(),
        expected
    );
}

#[test]
fn typed_pointers_are_read() {
    let ran = Launch::of(3).run_module(&read(PROGRAMS[1]));
    assert_eq!(ran.exact(), [30, 35, 40]);
}

#[test]
fn attributes_and_metadata_that_bear_on_meaning_are_kept() {
    let module = read(PROGRAMS[0]);
    let (_, kernel) = module.kernels().next().unwrap();
    assert_eq!(kernel.required_group_size, Some([64, 1, 1]));
    assert_eq!(kernel.max_group_size, Some(64));
    assert!(kernel.denormals_f32.flush_outputs && !kernel.denormals_f64.flush_outputs);
    assert!(kernel.params[0].no_alias);
}

#[test]
fn arguments_are_laid_out_for_the_triple() {
    let text = "define amdgpu_kernel void @k(i8 %a, <3 x i32> %b, ptr addrspace(3) %c,
        ptr addrspace(4) byref({i8, i16}) align 8 %d) { ret void }";
    for (triple, offsets, hidden) in [
        ("amdgcn-mesa-mesa3d", [0, 16, 32, 40], 44),
        ("amdgcn-amd-amdhsa", [0, 16, 32, 40], 48),
        ("amdgcn--", [36, 52, 68, 76], 80),
    ] {
        let module = read(&format!("target triple = \"{triple}\"\n{text}"));
        let layout = ArgumentLayout::of(&module, module.kernels().next().unwrap().1);
        assert_eq!(
            Vec::from_iter(layout.arguments.iter().map(|it| it.offset)),
            offsets
        );
        assert_eq!(layout.hidden_offset, hidden);
    }
}

#[test]
fn the_triple_decides_the_data_layout() {
    for (triple, widths) in [("amdgcn--", [64, 32]), ("r600--", [32, 32])] {
        let module = read(&format!(
            "target datalayout = \"A5\"\ntarget triple = \"{triple}\""
        ));
        let width = |space| module.types.bits(Scalar::Pointer(space));
        assert_eq!(
            [AddressSpace::GLOBAL, AddressSpace::PRIVATE].map(width),
            widths
        );
    }
}

#[test]
fn r600_flushes_single_denormals_unless_the_function_says_otherwise() {
    for (triple, attribute, flushes) in [
        ("amdgcn--", "", false),
        ("r600--", "", true),
        ("r600--", r#""denormal-fp-math-f32"="ieee""#, false),
    ] {
        let module = read(&format!(
            "define amdgpu_kernel void @k() {attribute} {{ ret void }}\ntarget triple = \"{triple}\""
        ));
        for module in [&module, &read(&print(&module))] {
            let mode = module.kernels().next().unwrap().1.denormals_f32;
            assert_eq!([mode.flush_inputs, mode.flush_outputs], [flushes; 2]);
        }
    }
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let saved = format!("\u{feff}{}", PROGRAMS[0].replace('\n', "\r\n"));
    assert_eq!(print(&read(&saved)), print(&read(PROGRAMS[0])));
    let error = refusal("\u{feff}; a comment\r\n@x = global i32 true\r\n");
    assert_eq!((error.location.line, error.location.column), (2, 17));
}

#[test]
fn mistakes_in_a_body_are_pointed_at() {
    for (body, message) in [
        ("%x = ^ad i32 1, 2", "`ad` is no instruction"),
        ("%x = add i32 1 ^2", "expected `,`, found `2`"),
        ("%x = add i32 ^%y, 2", "`%y` is not defined"),
        ("%x = add i64 ^%id, 2", "`%id` has the type i32, not i64"),
        (
            "%x = add i32 ^1.0, 2",
            "expected a value of type i32, found `1.0`",
        ),
        (
            "%x = fadd float ^0.1, 1.0",
            "no float is exactly this number",
        ),
        ("^%id = add i32 1, 2", "this name is defined twice"),
        (
            "^%x = store i32 0, ptr addrspace(1) %out",
            "this instruction has no result to name",
        ),
        (
            "%x = load i32, ptr addrspace(1) %out, align ^3",
            "an alignment is a power of two",
        ),
        (
            "%x = extractvalue {i8} undef, ^1",
            "this index selects no member",
        ),
        (
            "%x = icmp ^oeq i32 1, 2",
            "expected a predicate, found `oeq`",
        ),
        ("call void ^@missing()", "`@missing` is not defined"),
        ("br label ^%nowhere next:", "no block has this label"),
        ("%\"é\" = add i32 1, ^%y", "`%y` is not defined"),
    ] {
        refuses(&kernel(body), message);
    }
}

#[test]
fn the_verifier_points_at_the_instruction() {
    for (body, message) in [
        (
            "^%x = fadd i32 1, 2",
            "`fadd` cannot take (i32, i32) and give i32",
        ),
        (
            "^%x = zext i32 %id to i8",
            "`zext` cannot take (i32) and give i8",
        ),
        (
            "^%x = call i32 @llvm.ctpop.i32(i8 1)",
            "`llvm.ctpop` cannot take (i8) and give i32",
        ),
        (
            "^%x = add i32 %x, 1",
            "`%x` is not defined on every path to this use",
        ),
        (
            "br i1 true, label %a, label %b\na: %x = add i32 1, 1 br label %b\nb: ^%y = add i32 %x, 1",
            "`%x` is not defined on every path to this use",
        ),
        (
            "br i1 true, label %a, label %b\na: br label %b\nb: ^%x = phi i32 [1, %a]",
            "this phi has no value for `%entry`",
        ),
        (
            "^br i32 %id, label %a, label %a\na:",
            "a condition is an i1",
        ),
        (
            "^br label %entry\na:",
            "this goes to the entry block, or to none",
        ),
        ("^ret i32 0\na:", "this function returns void"),
        (
            "^switch i32 %id, label %a [i32 1, label %a i32 1, label %a]\na:",
            "each case needs a value of its own and a target",
        ),
    ] {
        refuses(&kernel(body), message);
    }
}

#[test]
fn mistakes_outside_a_body_are_pointed_at() {
    refuses(
        "^kernel void f() {}",
        "expected LLVM IR: a function, a global, a type or a target, found `kernel`",
    );
    refuses(
        "define void @f() ^{\n  ret void\n",
        "this `{` is never closed",
    );
    refuses(
        "@g = global i8 0\n^@g = global i8 0",
        "`@g` is defined twice",
    );
    refuses("@g = global ^%T zeroinitializer", "no type is named `%T`");
    refuses(
        "@g = global [2 x i8] ^[i8 1]",
        "1 members do not make a [2 x i8]",
    );
    refuses(
        "target triple = ^\"x86_64-pc-linux-gnu\"",
        "the target `x86_64-pc-linux-gnu` is not supported; \
         use amdgcn-mesa-mesa3d, amdgcn-amd-amdhsa, amdgcn-- or r600--",
    );
}

#[test]
fn what_is_valid_but_unsupported_fails_only_where_it_is_reached() {
    for (instruction, feature) in [
        (
            "call void asm sideeffect \"s_nop 0\", \"\"()",
            "inline assembly",
        ),
        (
            "%x = call i64 @llvm.amdgcn.s.memtime()",
            "the intrinsic `llvm.amdgcn.s.memtime`",
        ),
        (
            "%f = load ptr, ptr addrspace(1) %out call void %f()",
            "an indirect call",
        ),
        (
            "call void @declared()",
            "a call of `@declared`, which has no body,",
        ),
        (
            "call void @relative()",
            "a computed initializer, here of `@distance`,",
        ),
        ("call void @wide()", "the type `i256`"),
        ("call void @again()", "recursion, here of `@again`,"),
    ] {
        let rest = "declare void @declared()
            define void @wide() { %x = add i256 1, 1 ret void }
            @distance = addrspace(4) constant i64 sub (i64 ptrtoint (ptr @wide to i64), i64 1)
            define void @relative() { %x = load i64, ptr addrspace(4) @distance ret void }
            define void @again() { call void @again() ret void }";
        let body = format!(
            "%far = icmp eq i32 %id, 1 br i1 %far, label %a, label %b\na: {instruction}\nbr label %b\nb:"
        );
        assert_eq!(Launch::of(1).run_beside(&body, rest).exact(), [0]);
        let ran = Launch::of(2).with([0; 4]).run_beside(&body, rest);
        assert_eq!(ran.unsupported(), format!("{feature} is not supported"));
    }
}

#[test]
fn endless_nesting_is_refused() {
    let deep = 100_000;
    for text in [
        "%T = type { %T }\n@g = global %T zeroinitializer".into(),
        "@a = alias i8, ptr @a\n@g = global ptr @a".into(),
        format!(
            "@g = global {}i8{} undef",
            "[1 x ".repeat(deep),
            "]".repeat(deep)
        ),
        format!(
            "@g = global i8 {}1{}",
            "add (i8 1, i8 ".repeat(deep),
            ")".repeat(deep)
        ),
    ] {
        let message = refusal(&text).message;
        assert_eq!(
            message,
            "this nests more than 64 levels deep, or holds itself"
        );
    }
}

/// `text` with a few words dropped, repeated or replaced, and sometimes cut short.
fn damage(text: &str, random: &mut fastrand::Rng) -> String {
    const EDGES: [&str; 16] = [
        "0",
        "-1",
        "4294967296",
        "99999999999999999999999999999999999999999",
        "i1",
        "i128",
        "i0",
        "void",
        "ptr",
        "half",
        "undef",
        "poison",
        "{}",
        "[0 x i8]",
        "<1 x i1>",
        "\"",
    ];
    let splits = |c: char| !c.is_alphanumeric() && !"%@!._".contains(c);
    let mut words: Vec<_> = text
        .split_inclusive(splits)
        .flat_map(|it| {
            let (word, separator) = it.split_at(it.trim_end_matches(splits).len());
            [word, separator]
        })
        .filter(|it| !it.is_empty())
        .collect();
    for _ in 0..random.usize(1..3) {
        let at = random.usize(..words.len());
        let first = words[at].chars().next();
        let alike = words.iter().filter(|it| it.chars().next() == first);
        words[at] = match random.u8(..6) {
            0 => "",
            1 => words[random.usize(..words.len())],
            2 => EDGES[random.usize(..EDGES.len())],
            _ => *random.choice(alike.collect::<Vec<_>>()).unwrap(),
        };
    }
    if random.u8(..20) == 0 {
        words.truncate(random.usize(..words.len()));
    }
    words.concat()
}

#[test]
fn damaged_text_is_refused_in_place_or_else_prints_and_runs() {
    let mut launch = Launch::of(3).with([0; 32]);
    launch.options.budget = 1000;
    let (mut random, mut counts) = (fastrand::Rng::with_seed(1), [0; 2]);
    let tables = [
        cases::INTEGERS,
        cases::FLOATS,
        cases::VECTORS,
        cases::AMDGCN,
    ];
    let cases: Vec<_> = tables.into_iter().flat_map(cases::parse).collect();
    let texts = PROGRAMS
        .repeat(1000)
        .into_iter()
        .chain(cases.iter().flat_map(|it| [&*it.text; 20]));
    for text in texts {
        let text = damage(text, &mut random);
        match wavestep_ir::read(&text, Abi::Mesa) {
            Ok(module) => {
                counts[0] += 1;
                read(&print(&module));
                if module.kernels().next().is_some() {
                    launch.run_module(&module);
                }
            }
            Err(error) => {
                counts[1] += 1;
                let line = text[..error.span.start].matches('\n').count() + 1;
                assert_eq!(error.location.line as usize, line, "{error}");
                assert!(text.get(error.span).is_some());
            }
        }
    }
    assert!(counts.iter().all(|&count| count > 1000), "{counts:?}");
}
