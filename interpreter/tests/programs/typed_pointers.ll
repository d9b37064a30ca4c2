; IR as LLVM 14 spells it. Each work-item stores one word.
target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7"
target triple = "amdgcn-mesa-mesa3d"

%struct.Node = type { i32, %struct.Node addrspace(4)* }

@last = internal addrspace(4) constant %struct.Node { i32 5, %struct.Node addrspace(4)* null }, align 8
@first = internal addrspace(4) constant %struct.Node { i32 30, %struct.Node addrspace(4)* @last }, align 8

define amdgpu_kernel void @walk(i32 addrspace(1)* nocapture writeonly %0) local_unnamed_addr {
  %2 = alloca %struct.Node, align 8, addrspace(5)
  %3 = bitcast %struct.Node addrspace(5)* %2 to i8 addrspace(5)*
  call void @llvm.memcpy.p5i8.p4i8.i64(i8 addrspace(5)* align 8 %3, i8 addrspace(4)* align 8 bitcast (%struct.Node addrspace(4)* @first to i8 addrspace(4)*), i64 16, i1 false)
  %4 = tail call i32 @llvm.amdgcn.workitem.id.x(), !range !0
  %5 = getelementptr inbounds %struct.Node, %struct.Node addrspace(5)* %2, i32 0, i32 1
  %6 = load %struct.Node addrspace(4)*, %struct.Node addrspace(4)* addrspace(5)* %5, align 8
  %7 = getelementptr inbounds %struct.Node, %struct.Node addrspace(4)* %6, i64 0, i32 0
  %8 = load i32, i32 addrspace(4)* %7, align 8
  %9 = load i32, i32 addrspace(4)* getelementptr inbounds (%struct.Node, %struct.Node addrspace(4)* @first, i64 0, i32 0), align 8
  %10 = mul nsw i32 %8, %4
  %11 = add nsw i32 %10, %9
  %12 = getelementptr inbounds i32, i32 addrspace(1)* %0, i32 %4
  store i32 %11, i32 addrspace(1)* %12, align 4
  ret void
}

declare i32 @llvm.amdgcn.workitem.id.x()
declare void @llvm.memcpy.p5i8.p4i8.i64(i8 addrspace(5)* noalias nocapture writeonly, i8 addrspace(4)* noalias nocapture readonly, i64, i1 immarg)

!0 = !{i32 0, i32 1024}
