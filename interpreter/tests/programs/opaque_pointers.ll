; IR as LLVM 19 spells it. Each work-item stores one word.
source_filename = "opaque pointers"
target triple = "amdgcn-mesa-mesa3d"

%struct.Pair = type { i16, <3 x float> }
%"packed pair" = type <{ i8, i32 }>

@text = private unnamed_addr addrspace(4) constant [4 x i8] c"a\22\5C\00", align 1
@pairs = internal addrspace(4) constant [2 x %"packed pair"] [%"packed pair" <{ i8 1, i32 100 }>, %"packed pair" <{ i8 2, i32 200 }>]
@second = internal addrspace(4) constant ptr addrspace(4) getelementptr inbounds (i8, ptr addrspace(4) @pairs, i64 5), align 8
@tile = internal addrspace(3) global [64 x i32] poison, align 16
@count = internal addrspace(3) global i32 undef, align 4
@llvm.compiler.used = appending addrspace(1) global [1 x ptr] [ptr @sum], section "llvm.metadata"

define amdgpu_kernel void @"every construct"(ptr addrspace(1) noalias nocapture noundef align 4 %out) #0 !reqd_work_group_size !0 {
  %pair = alloca %struct.Pair, align 16, addrspace(5)
  %1 = tail call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
  call void @llvm.lifetime.start.p5(i64 32, ptr addrspace(5) %pair)
  call void @llvm.memset.p5.i64(ptr addrspace(5) align 16 %pair, i8 0, i64 32, i1 false)
  %2 = trunc nuw nsw i32 %1 to i16
  store volatile i16 %2, ptr addrspace(5) %pair, align 16, !nontemporal !1
  %floats = getelementptr inbounds %struct.Pair, ptr addrspace(5) %pair, i32 0, i32 1
  store <3 x float> <float 1.5, float 0x4004000000000000, float -0.0>, ptr addrspace(5) %floats, align 16
  %both = call fastcc { i32, float } @sum(ptr addrspace(5) byval(%struct.Pair) align 16 %pair) #1
  %id = extractvalue { i32, float } %both, 0
  %four = extractvalue { i32, float } %both, 1
  %slot = getelementptr [64 x i32], ptr addrspace(3) @tile, i32 0, i32 %id
  store i32 %id, ptr addrspace(3) %slot
  store atomic i32 0, ptr addrspace(3) @count syncscope("workgroup") monotonic, align 4
  fence syncscope("workgroup-one-as") acq_rel
  call void @llvm.amdgcn.s.barrier()
  %3 = atomicrmw volatile add ptr addrspace(3) @count, i32 1 seq_cst, align 4
  %4 = cmpxchg weak ptr addrspace(3) %slot, i32 %id, i32 7 acq_rel monotonic, align 4
  %kind = urem i32 %id, 3
  switch i32 %kind, label %"the end" [
    i32 0, label %loop
    i32 1, label %table
  ]

loop:
  %a = phi i32 [ 0, %0 ], [ %b, %loop ]
  %b = phi i32 [ 1, %0 ], [ %next, %loop ]
  %next = add nuw i32 %a, %b
  %more = icmp ult i32 %b, %id
  br i1 %more, label %loop, label %"the end", !llvm.loop !2

table:
  %entry = load ptr addrspace(4), ptr addrspace(4) @second, align 8
  %field = getelementptr %"packed pair", ptr addrspace(4) %entry, i64 0, i32 1
  %value = load i32, ptr addrspace(4) %field, align 1
  %quote = load i8, ptr addrspace(4) getelementptr (i8, ptr addrspace(4) @text, i64 1)
  %wide = zext i8 %quote to i32
  %total = add i32 %value, %wide
  br label %"the end"

dead:
  unreachable

"the end":
  %result = phi i32 [ %b, %loop ], [ %total, %table ], [ -1, %0 ]
  %whole = fptoui float %four to i32
  %scaled = mul i32 %result, %whole
  %own = getelementptr inbounds i32, ptr addrspace(1) %out, i32 %id
  store i32 %scaled, ptr addrspace(1) %own, align 4
  ret void
}

define internal fastcc { i32, float } @sum(ptr addrspace(5) byval(%struct.Pair) align 16 %pair) #1 {
  %whole = load %struct.Pair, ptr addrspace(5) %pair
  %short = extractvalue %struct.Pair %whole, 0
  %vector = extractvalue %struct.Pair %whole, 1
  %turned = shufflevector <3 x float> %vector, <3 x float> poison, <3 x i32> <i32 1, i32 poison, i32 0>
  %sums = fadd nnan <3 x float> %vector, %turned
  %sum = extractelement <3 x float> %sums, i64 0
  %id = sext i16 %short to i32
  %half = insertvalue { i32, float } poison, i32 %id, 0
  %both = insertvalue { i32, float } %half, float %sum, 1
  ret { i32, float } %both
}

declare i32 @llvm.amdgcn.workitem.id.x()
declare void @llvm.amdgcn.s.barrier()
declare void @llvm.lifetime.start.p5(i64 immarg, ptr addrspace(5) nocapture)
declare void @llvm.memset.p5.i64(ptr addrspace(5) nocapture writeonly, i8, i64, i1 immarg)

attributes #0 = { convergent memory(argmem: write) "amdgpu-flat-work-group-size"="64,64" "denormal-fp-math-f32"="preserve-sign,preserve-sign" }
attributes #1 = { noinline nounwind }

!0 = !{i32 64, i32 1, i32 1}
!1 = !{i32 1}
!2 = distinct !{!2}
