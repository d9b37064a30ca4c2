//! Atomic updates, and when their order leaves a value open.

use std::num::NonZeroUsize;

use wavestep_interpreter::Certainty::{Exact, Open};

use crate::support::Launch;

#[test]
fn each_update_stores_its_result_and_gives_the_old_value() {
    let float = f32::to_bits;
    for (update, old, new) in [
        ("xchg i32 3", 5, 3),
        ("add i32 -1", 0, !0),
        ("sub i32 3", 5, 2),
        ("and i32 6", 3, 2),
        ("nand i32 6", 3, !2),
        ("or i32 6", 3, 7),
        ("xor i32 6", 3, 5),
        ("max i32 -1", 3, 3),
        ("min i32 -1", 3, !0),
        ("umax i32 -1", 3, !0),
        ("umin i32 -1", 3, 3),
        ("uinc_wrap i32 5", 4, 5),
        ("uinc_wrap i32 5", 5, 0),
        ("udec_wrap i32 5", 0, 5),
        ("udec_wrap i32 5", 6, 5),
        ("udec_wrap i32 5", 5, 4),
        ("usub_cond i32 5", 4, 4),
        ("usub_sat i32 5", 4, 0),
        ("fadd float 1.5", float(1.0), float(2.5)),
        ("fsub float 1.5", float(1.0), float(-0.5)),
        ("fmax float 1.5", float(1.0), float(1.5)),
        ("fmin float 1.5", float(1.0), float(1.0)),
    ] {
        let [op, ty, operand] = update.split(' ').collect::<Vec<_>>()[..] else {
            panic!("{update}");
        };
        let ran = Launch::of(1).with([old, 0]).run(&format!(
            "%old = atomicrmw {op} ptr addrspace(1) %out, {ty} {operand} seq_cst
            %p = getelementptr i32, ptr addrspace(1) %out, i32 1
            store {ty} %old, ptr addrspace(1) %p"
        ));
        assert_eq!(ran.exact(), [new, old], "{update}");
    }
}

#[test]
fn compare_and_exchange_stores_only_on_a_match() {
    let ran = Launch::of(2).with([5, 6]).run(
        "%pair = cmpxchg ptr addrspace(1) %own, i32 5, i32 10 seq_cst seq_cst
        %stored = extractvalue {i32, i1} %pair, 1
        %bonus = select i1 %stored, i32 100, i32 200
        %now = load i32, ptr addrspace(1) %own
        %sum = add i32 %now, %bonus
        store i32 %sum, ptr addrspace(1) %own",
    );
    assert_eq!(ran.exact(), [110, 206]);
}

#[test]
fn updates_that_commute_are_exact_on_any_number_of_threads() {
    let mut launch = Launch::of(10_000).in_groups_of(100).with([0; 2]);
    launch.options.threads = NonZeroUsize::new(4);
    let ran = launch.run("%old = atomicrmw add ptr addrspace(1) %out, i32 %id monotonic");
    assert_eq!(ran.exact(), [49_995_000, 0]);
    let ran = launch.run("%old = atomicrmw add ptr addrspace(1) %out, i64 4294967297 monotonic");
    assert_eq!(ran.exact(), [10_000; 2]);
}

#[test]
fn every_ticket_is_open_even_the_first() {
    let ran = Launch::of(2).in_groups_of(1).with([0; 3]).run(
        "%counter = getelementptr i32, ptr addrspace(1) %out, i32 2
        %ticket = atomicrmw add ptr addrspace(1) %counter, i32 1 monotonic
        store i32 %ticket, ptr addrspace(1) %own",
    );
    assert_eq!(
        (ran.words(), ran.marks()),
        (vec![0, 1, 2], vec![Open, Open, Exact])
    );
}

#[test]
fn updates_that_do_not_commute_are_open() {
    for updates in [
        "%a = atomicrmw xchg ptr addrspace(1) %out, i32 %id monotonic",
        "%a = atomicrmw add ptr addrspace(1) %out, i32 1 monotonic
         %b = atomicrmw xor ptr addrspace(1) %out, i32 %id monotonic",
        "%f = uitofp i32 %id to float %a = atomicrmw fadd ptr addrspace(1) %out, float %f monotonic",
    ] {
        assert_eq!(
            Launch::of(3).with([0]).run(updates).marks(),
            [Open],
            "{updates}"
        );
    }
}

#[test]
fn a_wavefront_can_spin_until_a_later_one_of_its_group_stores() {
    for (kind, order) in [("atomic", "seq_cst"), ("volatile", "")] {
        let ran = Launch::of(65).with([0]).run(&format!(
            "%is.last = icmp eq i32 %id, 64 br i1 %is.last, label %set, label %spin
          set:
            store {kind} i32 1, ptr addrspace(1) %out {order}, align 4
            ret void
          spin:
            %flag = load {kind} i32, ptr addrspace(1) %out {order}, align 4
            %clear = icmp eq i32 %flag, 0
            br i1 %clear, label %spin, label %end
          end:"
        ));
        assert_eq!(ran.words(), [1]);
    }
}
