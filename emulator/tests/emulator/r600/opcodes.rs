//! Every opcode that executes gives the value that its sources define.

use std::collections::BTreeSet;

use wavestep_emulator::Status;
use wavestep_isa::Chip;
use wavestep_isa::r600::{
    AluClauseOp, AluOp, ControlOp, FetchClauseOp, MemoryReadOp, MemoryWriteOp, Opcode, RatOp,
    RatPath, VertexOp,
};

use super::{assemble, check, lines, lone, run};

const ALU: &str = include_str!("../cases/r600_alu.txt");

/// Each test on pairs that are less, equal and greater, and that differ in sign.
fn conditions() -> String {
    let relations = [
        ("E", [0, 1, 0, 0]),
        ("NE", [1, 0, 1, 1]),
        ("GT", [0, 0, 1, 0]),
        ("GE", [0, 1, 1, 0]),
    ];
    let mut text = String::new();
    for (relation, mut holds) in relations {
        for ty in ["", "_DX10", "_INT", "_UINT"] {
            holds[3] |= usize::from(ty == "_UINT");
            let sources = if ty.contains("INT") {
                "1/2/3/-1 2/2/2/1"
            } else {
                "1.0/2.0/3.0/-1.0 2.0/2.0/2.0/1.0"
            };
            let truth = if ty.is_empty() { "1.0" } else { "-1" };
            for (kind, answers) in [
                ("SET", ["0", truth]),
                ("PRED_SET", ["1.0", "0"]),
                ("KILL", ["0", "1.0"]),
            ] {
                let name = format!("{kind}{relation}{ty}");
                if AluOp::all().any(|op| op.mnemonic() == name) {
                    let results = holds.map(|holds| answers[holds]).join("/");
                    text += &format!("{name} {sources} -> {results}\n");
                }
            }
        }
    }
    text
}

/// Each atomic of LDS, with the old values, the operands and the new values.
const ATOMICS: [(&str, &str, &str, &str); 12] = [
    ("ADD", "5/-1", "3/2", "8/1"),
    ("SUB", "5/1", "3/2", "2/-1"),
    ("RSUB", "5/1", "3/2", "-2/1"),
    ("INC", "5/3", "9/3", "6/0"),
    ("DEC", "5/0/7", "9/3/4", "4/3/4"),
    ("MIN_INT", "5/-1", "3/2", "3/-1"),
    ("MAX_INT", "5/-1", "3/2", "5/2"),
    ("MIN_UINT", "5/-1", "3/2", "3/2"),
    ("MAX_UINT", "5/-1", "3/2", "5/-1"),
    ("AND", "12", "10", "8"),
    ("OR", "12", "10", "14"),
    ("XOR", "12", "10", "6"),
];

/// Each of those, with and without its result.
fn lds_atomics() -> String {
    let mut text = String::new();
    for (name, old, operand, new) in ATOMICS {
        let returning = format!("LDS_{name}_RET * OQAP, T0.X, T2.Y; MOV * T3.X, OQAP");
        for (code, result) in [(format!("LDS_{name} * T0.X, T2.Y"), "0"), (returning, old)] {
            text += &format!(
                "ALU {{; LSHL * T0.X, T0.X, 2; LDS_WRITE * T0.X, T1.Y; {code}; \
                 LDS_READ_RET * OQAP, T0.X; MOV * T4.X, OQAP; }} \
                 | T1.Y={old} T2.Y={operand} T3.X=0 | T3.X={result} T4.X={new}\n"
            );
        }
    }
    text
}

/// The same on a RAT, which has some more. Each lane has a dword, and reads its old value back.
fn rat_atomics() -> String {
    let own = [
        ("ATOMIC_XCHG", "5", "1", "1"),
        ("ATOMIC_XCHG_FDENORM", "5", "1/1.5", "0/1.5"),
        ("ATOMIC_CMPXCHG_INT", "0/-0.0", "7", "7/-0.0"),
        ("ATOMIC_CMPXCHG_FLT", "-0.0/1", "7", "7/1"),
        ("ATOMIC_CMPXCHG_FDENORM", "1/1.5", "2.0", "2.0/1.5"),
        ("MSKOR", "8", "1", "9"),
        ("NOP", "8", "1", "8"),
    ];
    let shared = ATOMICS.map(|(name, ..)| match name {
        "INC" | "DEC" => format!("ATOMIC_{name}_UINT"),
        _ => format!("ATOMIC_{name}"),
    });
    let shared = (shared.iter().zip(ATOMICS)).map(|(name, it)| (name.as_str(), it.1, it.2, it.3));
    let mut text = String::new();
    for (name, old, operand, new) in shared.chain(own) {
        let read_back = "TEX { VTX_READ_32 T3.X, T2.Y, 0, #160 }";
        for (suffix, after, result) in [("", "NOP", "0"), ("_RTN", read_back, old)] {
            let name = format!("{name}{suffix}");
            if RatOp::all().any(|op| op.mnemonic() == name) {
                text += &format!(
                    "ALU {{; ADD_INT * T1.X, T0.X, MEM / 4; LSHL * T1.Y, PV.X, 2; \
                     ADD_INT * T2.Y, T0.X, 64; }}; MEM_RAT STORE_RAW T4.X, T1.X; \
                     MEM_RAT {name} T2.XYZW, T1.X ACK MARK; WAIT_ACK; {after}; \
                     TEX {{ VTX_READ_32 T4.X, T1.Y, 0, #1 }} \
                     | T4.X={old} T2.X={operand},0,0,0 T3.X=0 | T3.X={result} T4.X={new}\n"
                );
            }
        }
    }
    text
}

/// What writes to a stream, a ring or the scatter buffer is refused.
fn other_writes() -> String {
    let others = MemoryWriteOp::all().filter(|&op| op != MemoryWriteOp::Scratch);
    (others.map(|op| format!("{op} T0.X | items=64 | finding=unsupported\n"))).collect()
}

#[test]
fn alu() {
    check(ALU);
}

#[test]
fn tests_of_two_sources() {
    check(&conditions());
}

#[test]
fn atomics() {
    check(&lds_atomics());
    check(&rat_atomics());
}

#[test]
fn writes_that_need_a_geometry_stage() {
    check(&other_writes());
}

fn is_refused(op: AluOp) -> bool {
    let mut chips = Chip::R600_FAMILY.iter().copied();
    let words = chips.find_map(|chip| Some((chip, assemble(&lone(op, chip), chip).ok()?)));
    words.is_some_and(|(chip, words)| {
        run(&words, "", chip, super::Mode::Vector).outcome.status == Status::Unsupported
    })
}

fn untested<T: Opcode>() -> Vec<T> {
    let programs = include_str!("../cases/r600_programs.txt");
    let findings = include_str!("../cases/r600_findings.txt");
    let generated = conditions() + &lds_atomics() + &rat_atomics() + &other_writes();
    let texts = [ALU, programs, findings, &generated].join("\n");
    let words: BTreeSet<_> = lines(&texts)
        .flat_map(|line| line.split([' ', ';']))
        .collect();
    let is_named = |op: &T| op.names().iter().any(|name| words.contains(name));
    T::all().filter(|op| !is_named(op)).collect()
}

/// Exports, interpolation and `CALL_FS` need a draw, and are tested in draws. Textures are in `images`.
#[test]
fn every_opcode_that_executes_has_a_case() {
    let mut alu = untested::<AluOp>();
    alu.retain(|&op| !is_refused(op));
    assert_eq!(alu, []);
    assert_eq!(untested::<ControlOp>(), [ControlOp::CallFs]);
    assert_eq!(untested::<AluClauseOp>(), []);
    assert_eq!(untested::<FetchClauseOp>(), []);
    assert_eq!(untested::<RatPath>(), []);
    assert_eq!(untested::<RatOp>(), []);
    assert_eq!(untested::<MemoryWriteOp>(), []);
    assert_eq!(untested::<MemoryReadOp>(), []);
    // It is written `VTX_READ_32` and the like.
    assert_eq!(untested::<VertexOp>(), [VertexOp::Fetch]);
}
