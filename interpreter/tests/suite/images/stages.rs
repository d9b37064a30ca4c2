//! Stores and lane operations in vertex and pixel shaders.

use super::*;

/// Runs `body` with `%lane` in the lanes of `live`, and exports `%out`.
fn shade(convention: &str, live: u64, body: &str) -> Done {
    let format = (Packing::Channels(&[32]), Number::Uint);
    let mut bench = Bench::new(texture(Dim::D1, [8, 1, 1], 1, format, None), NEAREST);
    bench.inputs = Some(WaveInputs {
        live,
        rows: Vec::new(),
        quads: Vec::from_iter((convention == "amdgpu_ps").then(Arc::default)),
    });
    let (low, high) = (BUFFER as u32, BUFFER >> 32);
    let text = format!(
        "define {convention} void @test() {{
           %low = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
           %lane = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %low)
           {}
           call void @llvm.amdgcn.exp.i32(i32 0, i32 1, i32 %out, i32 0, i32 0, i32 0, i1 true, i1 true)
           ret void }}",
        body.replace("BUFFER", &format!("<4 x i32> <i32 {low}, i32 {high}, i32 64, i32 0>"))
    );
    bench.launch(&text, 64, vec![0; 16])
}

fn exported(done: &Done, lane: usize) -> Datum {
    assert_eq!(done.report.outcome, Outcome::Finished);
    done.report.marks[0].datum(0, &done.report.outputs[0].exports[0], lane)
}

fn stores(stays: &str) -> String {
    format!(
        "%out = call i32 @llvm.amdgcn.ds.swizzle(i32 %lane, i32 32768)
         {stays}  call void @llvm.amdgcn.wqm.demote(i1 %stays)
         %offset = shl i32 %lane, 2
         call void @llvm.amdgcn.raw.buffer.store.i32(i32 7, BUFFER, i32 %offset, i32 0, i32 0)
         %old = call i32 @llvm.amdgcn.raw.buffer.atomic.add.i32(i32 1, BUFFER, i32 16, i32 0, i32 0)
         call void @llvm.amdgcn.image.store.1d(i32 9, i32 1, i32 %lane, {IMAGE}, i32 0, i32 0)"
    )
}

#[test]
fn helpers_and_discarded_lanes_store_nothing() {
    let body = stores("%stays = icmp ne i32 %lane, 2");
    for convention in ["amdgpu_vs", "amdgpu_ps"] {
        let done = shade(convention, 0b1110, &body);
        assert_eq!(done.words[..5], [0, 7, 0, 7, 2]);
        assert_eq!(done.storage[..4], [0, 9, 0, 9]);
        assert_eq!(done.stored(4..8), Datum::exact(9));
    }
}

#[test]
fn an_open_discard_opens_what_follows() {
    let body =
        stores("%sine = call float @llvm.sin.f32(float 0.0)  %stays = fcmp ogt float %sine, 0.0");
    let done = shade("amdgpu_ps", 1, &body);
    assert!(done.stored(0..4).open && done.datum(0, 0).open);
}

#[test]
fn lanes_see_each_other() {
    let ballot = "%mask = call i64 @llvm.amdgcn.ballot.i64(i1 true)  %out = trunc i64 %mask to i32";
    for convention in ["amdgpu_vs", "amdgpu_ps"] {
        for (body, expected) in [
            (ballot, 0b1110),
            (
                "%out = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %lane)",
                1,
            ),
            (
                "%out = call i32 @llvm.amdgcn.readlane.i32(i32 %lane, i32 3)",
                3,
            ),
            (
                "%out = call i32 @llvm.amdgcn.ds.swizzle(i32 %lane, i32 1055)",
                3,
            ),
        ] {
            assert_eq!(
                exported(&shade(convention, 0b1110, body), 2),
                Datum::exact(expected),
                "{body}"
            );
        }
    }
    // Whether a helper votes is up to the compiler.
    let with_helpers = format!("%whole = call i32 @llvm.amdgcn.wqm.i32(i32 %lane)  {ballot}");
    assert!(exported(&shade("amdgpu_ps", 0b1110, &with_helpers), 2).open);
}
