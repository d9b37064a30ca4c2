//! What each `llvm.*` name means, across versions of LLVM.

use super::r600_shader::R600Call;
use super::shorthand::Shorthand;
use crate::image::ImageCall;
use crate::{AtomicOp, Intrinsic};

#[derive(Clone, Copy)]
pub(super) enum Spelling {
    Intrinsic(Intrinsic),
    /// A buffer intrinsic whose descriptor is a pointer.
    PointerBuffer(Intrinsic),
    /// The old spelling of an `atomicrmw`.
    Atomic(AtomicOp),
    /// A hint. Any result only feeds other hints.
    Dropped,
    /// A hint that gives its first operand.
    Identity,
    /// `llvm.is.constant`, which may always say no.
    IsConstant,
    /// `llvm.objectsize`, which may always say that it does not know.
    ObjectSize,
    /// `llvm.read_register`, by which LLVM 14 spells the mask of active lanes.
    ReadRegister,
    /// One that is read as the instructions that define it.
    Shorthand(Shorthand),
    /// Likewise, in a shader for the R600 family.
    R600(R600Call),
}

/// Whether one part of a name spells a type, as `v4f32` and `p1i8` do.
fn is_overload(part: &str) -> bool {
    let after_letter = part.strip_prefix(['i', 'f', 'p', 'v', 'a']);
    after_letter.is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
        || part.starts_with("sl_")
        || part.starts_with("s_")
}

/// The meaning of a full name such as `llvm.fma.f32`.
pub(super) fn lookup(full_name: &str) -> Option<Spelling> {
    let mut name = full_name.strip_prefix("llvm.")?;
    // The name of a struct behind a typed pointer may hold dots.
    if let Some(at) = name.find("s_struct.") {
        name = &name[..at];
    }
    loop {
        if let Some(spelling) = exact(name) {
            return Some(spelling);
        }
        name = name
            .rsplit_once('.')
            .filter(|(_, last)| is_overload(last))?
            .0;
    }
}

fn listed(name: &str) -> Option<Intrinsic> {
    let mut all = Intrinsic::ALL.iter().copied();
    let found = all.find(|intrinsic| intrinsic.name().strip_prefix("llvm.") == Some(name));
    found.filter(|intrinsic| !intrinsic.is_internal())
}

fn exact(name: &str) -> Option<Spelling> {
    let renamed = match name {
        "r600.read.tidig.x" => Intrinsic::WorkItemIdX,
        "r600.read.tidig.y" => Intrinsic::WorkItemIdY,
        "r600.read.tidig.z" => Intrinsic::WorkItemIdZ,
        "r600.read.tgid.x" => Intrinsic::WorkGroupIdX,
        "r600.read.tgid.y" => Intrinsic::WorkGroupIdY,
        "r600.read.tgid.z" => Intrinsic::WorkGroupIdZ,
        "r600.group.barrier" => Intrinsic::Barrier,
        "r600.implicitarg.ptr" => Intrinsic::ImplicitArgPtr,
        "r600.recipsqrt.ieee" => Intrinsic::Rsq,
        "r600.recipsqrt.clamped" => Intrinsic::RsqClamp,
        "amdgcn.ldexp" => Intrinsic::Ldexp,
        "amdgcn.class" => Intrinsic::IsFpClass,
        "amdgcn.alignbit" => Intrinsic::Fshr,
        "amdgcn.buffer.wbinvl1.sc" | "amdgcn.buffer.wbinvl1.vol" => Intrinsic::InvalidateL1,
        "amdgcn.s.dcache.inv.vol" => Intrinsic::InvalidateScalarCache,
        "amdgcn.softwqm" => Intrinsic::Wqm,
        "amdgcn.ps.live" => Intrinsic::IsLive,
        _ if let Some(call) = R600Call::named(name) => return Some(Spelling::R600(call)),
        "memcpy.inline" => Intrinsic::Memcpy,
        "memset.inline" => Intrinsic::Memset,
        "amdgcn.atomic.inc" => return Some(Spelling::Atomic(AtomicOp::UIncWrap)),
        "amdgcn.atomic.dec" => return Some(Spelling::Atomic(AtomicOp::UDecWrap)),
        "amdgcn.ds.fadd" => return Some(Spelling::Atomic(AtomicOp::FAdd)),
        "amdgcn.ds.fmin" => return Some(Spelling::Atomic(AtomicOp::FMin)),
        "amdgcn.ds.fmax" => return Some(Spelling::Atomic(AtomicOp::FMax)),
        "sincos" => return Some(Spelling::Shorthand(Shorthand::SinCos)),
        "modf" => return Some(Spelling::Shorthand(Shorthand::Modf)),
        "vector.reverse" | "experimental.vector.reverse" => {
            return Some(Spelling::Shorthand(Shorthand::Reverse));
        }
        "amdgcn.inverse.ballot" => return Some(Spelling::Shorthand(Shorthand::InverseBallot)),
        "amdgcn.rcp.legacy" => {
            return Some(Spelling::Shorthand(Shorthand::Limited(Intrinsic::Rcp, 0.0)));
        }
        "amdgcn.rsq.legacy" => {
            return Some(Spelling::Shorthand(Shorthand::Limited(Intrinsic::Rsq, 0.0)));
        }
        "amdgcn.log.clamp" => {
            return Some(Spelling::Shorthand(Shorthand::Limited(
                Intrinsic::HardwareLog2,
                f32::MAX,
            )));
        }
        "amdgcn.fdiv.fast" => return Some(Spelling::Shorthand(Shorthand::FastDivision)),
        "ubsantrap" => return Some(Spelling::Shorthand(Shorthand::NumberedTrap)),
        "is.constant" => return Some(Spelling::IsConstant),
        "read_register" => return Some(Spelling::ReadRegister),
        "objectsize" => return Some(Spelling::ObjectSize),
        "expect"
        | "expect.with.probability"
        | "ssa.copy"
        | "annotation"
        | "ptr.annotation"
        | "launder.invariant.group"
        | "strip.invariant.group"
        | "arithmetic.fence" => {
            return Some(Spelling::Identity);
        }
        "lifetime.start"
        | "lifetime.end"
        | "invariant.start"
        | "invariant.end"
        | "dbg.declare"
        | "dbg.value"
        | "dbg.assign"
        | "dbg.addr"
        | "dbg.label"
        | "donothing"
        | "sideeffect"
        | "prefetch"
        | "fake.use"
        | "var.annotation"
        | "stacksave"
        | "stackrestore"
        | "experimental.noalias.scope.decl"
        | "amdgcn.sched.barrier"
        | "amdgcn.sched.group.barrier"
        | "amdgcn.iglp.opt"
        | "amdgcn.s.setprio"
        | "amdgcn.s.incperflevel"
        | "amdgcn.s.decperflevel"
        | "amdgcn.s.nop" => return Some(Spelling::Dropped),
        _ if name.starts_with("amdgcn.image.") => {
            Intrinsic::Image(ImageCall::named(&format!("llvm.{name}"))?)
        }
        _ if name.contains(".ptr.buffer.") => {
            return listed(&name.replace(".ptr.", ".")).map(Spelling::PointerBuffer);
        }
        _ => listed(name)?,
    };
    Some(Spelling::Intrinsic(renamed))
}
