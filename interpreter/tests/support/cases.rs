//! The tables in `cases/`, where each line gives instructions and what the last one yields.
//!
//! A line is `INSTRUCTION; .. => TYPE VALUE`. The value may be `undefined` or `nan`, and `open` may
//! follow it. A line `with ..` sets the function's attributes from there on, and `strict` among
//! them closes the float choices.

use wavestep_interpreter::Certainty;

pub const INTEGERS: &str = include_str!("../cases/integers.txt");
pub const FLOATS: &str = include_str!("../cases/floats.txt");
pub const VECTORS: &str = include_str!("../cases/vectors.txt");
pub const AMDGCN: &str = include_str!("../cases/amdgcn.txt");
pub const MARKS: &str = include_str!("../cases/marks.txt");

/// Room for any case's result. The expected value is stored this far after it.
pub const SLOT: usize = 64;

pub struct Case {
    pub line: &'static str,
    pub certainty: Certainty,
    pub strict: bool,
    /// A module whose kernel stores the result, and then the expected value.
    pub text: String,
}

pub fn parse(table: &'static str) -> Vec<Case> {
    let (mut cases, mut attributes) = (Vec::new(), "");
    for line in table.lines() {
        match line.strip_prefix("with") {
            Some(rest) => attributes = rest,
            None if line.is_empty() || line.starts_with('#') => {}
            None => cases.push(case(line, attributes)),
        }
    }
    cases
}

fn case(line: &'static str, attributes: &str) -> Case {
    let (instructions, expected) = line.split_once(" => ").expect(line);
    let (earlier, last) = instructions.rsplit_once("; ").unwrap_or(("", instructions));
    let type_end = match expected.as_bytes()[0] {
        b'<' => expected.find("> ").map(|at| at + 1),
        b'{' => expected.find("} ").map(|at| at + 1),
        _ => expected.find(' '),
    };
    let (ty, value) = expected.split_at(type_end.expect(line));
    let (value, certainty) = match (value.trim(), value.strip_suffix(" open")) {
        (_, Some(value)) => (value, Certainty::Open),
        ("undefined", _) => ("zeroinitializer", Certainty::Undefined),
        ("nan", _) => ("0x7FF8000000000000", Certainty::AnyNan),
        (value, _) => (value, Certainty::Exact),
    };
    let text = format!(
        "define amdgpu_kernel void @test(ptr addrspace(1) %out) {} {{
           {}
           %result = {last}
           store {ty} %result, ptr addrspace(1) %out
           %expected = getelementptr i8, ptr addrspace(1) %out, i32 {SLOT}
           store {ty} {value}, ptr addrspace(1) %expected
           ret void
         }}
         !0 = !{{float 2.5}}",
        attributes.replace("strict", ""),
        earlier.replace("; ", "\n"),
    );
    Case {
        line,
        certainty,
        strict: attributes.contains("strict"),
        text,
    }
}

impl Case {
    /// How a run of `module`, which stands for this case, departs from the table.
    pub fn departure(&self, module: &wavestep_ir::Module) -> Option<String> {
        let mut launch = super::Launch::of(1).with([0; SLOT / 2]);
        launch.options.strict_fp = self.strict;
        let ran = launch.run_module(module);
        let words = ran.words();
        let (result, expected) = words.split_at(SLOT / 4);
        // The padding of an aggregate is undef in both.
        let of = |byte: usize| ran.report.certainty_of(0, byte..byte + 1);
        let bytes = (0..SLOT).filter(|&byte| of(SLOT + byte) == Certainty::Exact);
        let certainty = bytes.map(of).max().unwrap_or_default();
        let has_value = matches!(certainty, Certainty::Exact | Certainty::Open);
        let departs = certainty != self.certainty || has_value && result != expected;
        departs.then(|| format!("{}\n  gave {certainty:?} {:x?}", self.line, &result[..4]))
    }
}
