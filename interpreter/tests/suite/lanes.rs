//! Which lanes run together, and the operations that show it.

use wavestep_interpreter::Certainty::{Exact, Open};

use crate::support::{Launch, each};

/// Stores the mask of the lanes that run it.
const STORE_BALLOT: &str = "%mask = call i64 @llvm.amdgcn.ballot.i64(i1 true)
    %low = trunc i64 %mask to i32
    store i32 %low, ptr addrspace(1) %own\n";

#[test]
fn each_side_of_a_branch_runs_alone_and_they_meet_at_the_join() {
    let branch = "%odd = trunc i32 %id to i1 br i1 %odd, label %then, label %join";
    let inside = format!("{branch}\nthen: {STORE_BALLOT} br label %join\njoin:");
    assert_eq!(Launch::of(4).run(&inside).exact(), [0, 0b1010, 0, 0b1010]);
    // The order of the text does not matter.
    let after = format!("{branch}\njoin: {STORE_BALLOT} ret void\nthen: br label %join\nend:");
    assert_eq!(Launch::of(4).run(&after).exact(), [0b1111; 4]);
}

#[test]
fn lanes_that_leave_a_loop_early_wait_for_the_rest() {
    let ran = Launch::of(4).run(&format!(
        "br label %loop
      loop:
        %i = phi i32 [0, %entry], [%next, %loop]
        %next = add i32 %i, 1
        %done = icmp eq i32 %i, %id
        br i1 %done, label %exit, label %loop
      exit: {STORE_BALLOT}"
    ));
    assert_eq!(ran.exact(), [0b1111; 4]);
}

#[test]
fn lanes_that_continue_early_wait_to_start_the_next_iteration_together() {
    let ran = Launch::of(4).run(&format!(
        "%odd = trunc i32 %id to i1 br label %loop
      loop:
        %last = phi i1 [false, %entry], [true, %body], [true, %rest]
        {STORE_BALLOT}
        br i1 %last, label %exit, label %body
      body: br i1 %odd, label %loop, label %rest
      rest: br label %loop
      exit:"
    ));
    assert_eq!(ran.exact(), [0b1111; 4]);
}

/// `%x` in each of 64 lanes.
#[track_caller]
fn value_of(instructions: &str) -> Vec<u32> {
    let body = format!("{instructions}\nstore i32 %x, ptr addrspace(1) %own");
    Launch::of(64).run(&body).exact()
}

#[test]
fn lanes_are_read_and_written() {
    let read = "%x = call i32 @llvm.amdgcn.readlane(i32 %id, i32 101)";
    assert_eq!(value_of(read), [37; 64]);
    let write = "%x = call i32 @llvm.amdgcn.writelane(i32 99, i32 5, i32 %id)";
    assert_eq!(
        value_of(write),
        each(64, |id| if id == 5 { 99 } else { id })
    );
}

#[test]
fn comparisons_give_masks_that_mbcnt_counts() {
    let ranks = value_of(
        "%bit = and i32 %id, 1
        %mask = call i64 @llvm.amdgcn.icmp.i64.i32(i32 %bit, i32 0, i32 33)
        %halves = bitcast i64 %mask to <2 x i32>
        %low = extractelement <2 x i32> %halves, i32 0
        %high = extractelement <2 x i32> %halves, i32 1
        %some = call i32 @llvm.amdgcn.mbcnt.lo(i32 %low, i32 100)
        %x = call i32 @llvm.amdgcn.mbcnt.hi(i32 %high, i32 %some)",
    );
    assert_eq!(ranks, each(64, |id| 100 + id / 2));
    let below = "%f = uitofp i32 %id to float
        %mask = call i64 @llvm.amdgcn.fcmp.i64.f32(float %f, float 3.0, i32 4)
        %x = trunc i64 %mask to i32";
    assert_eq!(value_of(below), [0b111; 64]);
}

#[test]
fn the_exec_register_is_the_mask_of_active_lanes() {
    let ran = Launch::of(35).with([0; 3]).run_beside(
        "%high = call i32 @llvm.read_register.i32(metadata !0)
        %all = call i64 @llvm.read_register.i64(metadata !{!\"exec\"})
        store i64 %all, ptr addrspace(1) %out
        %third = getelementptr i32, ptr addrspace(1) %out, i32 2
        store i32 %high, ptr addrspace(1) %third",
        "!0 = !{!\"exec_hi\"}",
    );
    assert_eq!(ran.exact(), [u32::MAX, 7, 7]);
}

#[test]
fn swizzles_permute_quads_and_half_wavefronts() {
    let swizzle = |pattern: u32| {
        value_of(&format!(
            "%x = call i32 @llvm.amdgcn.ds.swizzle(i32 %id, i32 {pattern})"
        ))
    };
    assert_eq!(swizzle(0x8000 | 0b00_01_10_11), each(64, |id| id ^ 3));
    assert_eq!(swizzle(16 << 10 | 31), each(64, |id| id ^ 16));
    assert_eq!(swizzle(7 << 5), each(64, |id| id & 32 | 7));
}

#[test]
fn the_first_lane_is_an_active_one_and_an_inactive_lane_is_open() {
    let inside = |call: &str| {
        Launch::of(3).run(&format!(
            "%first = icmp eq i32 %id, 0 br i1 %first, label %end, label %then
          then:
            %x = call i32 @llvm.amdgcn.{call}
            store i32 %x, ptr addrspace(1) %own br label %end
          end:"
        ))
    };
    assert_eq!(inside("readfirstlane(i32 %id)").exact(), [0, 1, 1]);
    assert_eq!(
        inside("readlane(i32 %id, i32 0)").marks(),
        [Exact, Open, Open]
    );
}
