//! The program's own undefined behaviour is reported as such, with its place.

use std::num::NonZeroUsize;

use wavestep_interpreter::Certainty::Open;
use wavestep_interpreter::FaultKind;

use crate::support::Launch;

const GLOBALS: &str = "@a = addrspace(3) global [4 x i32] undef
    @b = addrspace(3) global [64 x i32] undef
    @table = addrspace(4) constant [2 x i32] [i32 1, i32 2]
    define void @set(ptr addrspace(5) %p) { store i32 0, ptr addrspace(5) %p ret void }";

/// Checks that the last line of `body` fails in the work-item `item`, among 70.
#[track_caller]
fn fails(body: &str, kind: FaultKind, item: u32, message: &str) {
    let ran = Launch::of(70).run_beside(body, GLOBALS);
    let fault = ran.undefined_behavior();
    assert_eq!((fault.kind, fault.message.as_str()), (kind, message));
    assert_eq!((fault.work_item, fault.lane), ([item, 0, 0], item % 64));
    if fault.function == "test" {
        assert_eq!(
            fault.location.unwrap().line as usize,
            1 + body.lines().count()
        );
    }
}

#[test]
fn an_access_outside_a_buffer_names_the_nearest() {
    fails(
        "%p = getelementptr i32, ptr addrspace(1) %own, i32 2
        store i32 0, ptr addrspace(1) %p",
        FaultKind::OutOfBounds,
        68,
        "4-byte store at offset 280 of the buffer, which has 280 bytes",
    );
    fails(
        "%p = getelementptr i8, ptr addrspace(1) %own, i32 -1
        %x = load i8, ptr addrspace(1) %p",
        FaultKind::OutOfBounds,
        0,
        "1-byte load at offset -1 of the buffer, which has 280 bytes",
    );
    fails(
        "store i32 0, ptr addrspace(1) null",
        FaultKind::OutOfBounds,
        0,
        "4-byte store at address 0x0, through a null pointer",
    );
}

#[test]
fn an_overrun_into_a_neighbouring_variable_is_found() {
    fails(
        "store i32 0, ptr addrspace(3) @b
        %p = getelementptr i32, ptr addrspace(3) @a, i32 %id
        store i32 0, ptr addrspace(3) %p",
        FaultKind::OutOfBounds,
        4,
        "4-byte store at offset 16 of @a, which has 16 bytes",
    );
    fails(
        "%big = alloca [64 x i32], addrspace(5)
        %small = alloca i64, addrspace(5)
        %flat = addrspacecast ptr addrspace(5) %small to ptr
        br label %loop
      loop:
        %p = phi ptr [%flat, %entry], [%next, %loop]
        %next = getelementptr i8, ptr %p, i32 -100
        %x = load i32, ptr %p br label %loop never:",
        FaultKind::OutOfBounds,
        0,
        "4-byte load at offset -100 of %small, which has 8 bytes",
    );
    fails(
        "call void @llvm.memcpy(ptr addrspace(3) @b, ptr addrspace(4) @table, i32 %id, i1 false)",
        FaultKind::OutOfBounds,
        9,
        "9-byte load at offset 0 of @table, which has 8 bytes",
    );
}

#[test]
fn a_callee_cannot_overrun_its_callers_variable() {
    fails(
        "%short = alloca i16, align 4, addrspace(5)
        %next = alloca i32, addrspace(5)
        call void @set(ptr addrspace(5) %short)",
        FaultKind::OutOfBounds,
        0,
        "4-byte store at private address 16, outside every variable",
    );
}

#[test]
fn an_access_must_keep_its_promises() {
    fails(
        "%x = load i32, ptr addrspace(1) %own, align 8",
        FaultKind::Misaligned,
        1,
        "the address 0x240000004 is said to be a multiple of 8",
    );
    fails(
        "store i32 0, ptr addrspace(4) @table",
        FaultKind::ReadOnly,
        0,
        "4-byte store to @table, which is constant",
    );
}

#[test]
fn division_must_be_defined() {
    let by = |what| format!("%d = sub i32 %id, 66\n%x = {what}");
    fails(
        &by("urem i32 1, %d"),
        FaultKind::Division,
        66,
        "`urem` by zero",
    );
    let overflow = "`sdiv` of the least integer by -1";
    fails(
        &by("sdiv i32 -2147483648, %d"),
        FaultKind::Division,
        65,
        overflow,
    );
    fails(
        &by("udiv i32 1, undef"),
        FaultKind::UndefinedValue,
        0,
        "`udiv` by an undefined value",
    );
}

#[test]
fn memory_that_was_never_written_cannot_steer() {
    let unwritten = "%x = load i32, ptr addrspace(3) @a\n";
    for (user, what) in [
        ("switch i32 %x, label %end [] end:", "a branch"),
        (
            "%p = getelementptr i8, ptr addrspace(1) %out, i32 %x store i8 0, ptr addrspace(1) %p",
            "an address",
        ),
        (
            "call void @llvm.memset(ptr addrspace(1) %out, i8 0, i32 %x, i1 false)",
            "a length",
        ),
    ] {
        let message = format!("{what} depends on undef");
        fails(
            &format!("{unwritten}{user}"),
            FaultKind::UndefinedValue,
            0,
            &message,
        );
    }
    let message = "a branch depends on poison";
    fails(
        "br i1 poison, label %end, label %end end:",
        FaultKind::UndefinedValue,
        0,
        message,
    );
}

#[test]
fn poison_from_arithmetic_steers_by_its_likely_bits_and_opens_everything() {
    let ran = Launch::of(3).run(
        "%sum = add nsw i32 %id, 2147483646
        %wrapped = icmp slt i32 %sum, 0
        br i1 %wrapped, label %then, label %end
      then: store i32 1, ptr addrspace(1) %own br label %end
      end:",
    );
    assert_eq!((ran.words(), ran.marks()), (vec![0, 0, 1], vec![Open; 3]));
    let fault = ran.report.poison_use.unwrap();
    assert_eq!(
        (fault.message.as_str(), fault.lane),
        ("a branch depends on poison", 2)
    );
    assert_eq!(fault.location.unwrap().line, 4);
}

#[test]
fn an_inactive_lane_commits_no_fault() {
    let ran = Launch::of(2).with([0]).run(
        "%first = icmp eq i32 %id, 0 %rest = sub nuw i32 0, %id
        br i1 %first, label %then, label %end
      then:
        %divisor = add i32 %rest, 1
        %x = udiv i32 7, %divisor
        store i32 %x, ptr addrspace(1) %own br label %end
      end:",
    );
    assert_eq!((ran.exact(), ran.report.poison_use), (vec![7], None));
}

#[test]
fn every_work_item_must_reach_a_barrier() {
    let below = |limit: u32| {
        format!(
            "%in = icmp ult i32 %id, {limit} br i1 %in, label %wait, label %end end: ret void
            wait: call void @llvm.amdgcn.s.barrier()"
        )
    };
    let message = "a work-item does not reach the barrier with the rest of its wavefront";
    fails(&below(67), FaultKind::DivergentBarrier, 67, message);
    let message = "wavefront 1 of the group returned without reaching this barrier";
    fails(&below(64), FaultKind::DivergentBarrier, 0, message);
}

#[test]
fn traps_and_unreachable_stop_the_launch() {
    fails(
        "call void @llvm.trap()",
        FaultKind::Trap,
        0,
        "`llvm.trap` is reached",
    );
    fails(
        "unreachable end:",
        FaultKind::Unreachable,
        0,
        "`unreachable` is reached",
    );
}

#[test]
fn an_assumption_must_hold() {
    let body = "%small = icmp ult i32 %id, 69\ncall void @llvm.assume(i1 %small) [\"cold\"()]";
    fails(
        body,
        FaultKind::Unreachable,
        69,
        "the condition of `llvm.assume` is false",
    );
}

#[test]
fn the_first_group_with_a_fault_is_reported_on_any_number_of_threads() {
    let mut launch = Launch::of(6400).in_groups_of(64).with([0; 1000]);
    launch.options.threads = NonZeroUsize::new(4);
    let ran = launch.run("store i32 0, ptr addrspace(1) %own");
    let fault = ran.undefined_behavior();
    assert_eq!((fault.group, fault.wave, fault.lane), ([15, 0, 0], 15, 40));
}
