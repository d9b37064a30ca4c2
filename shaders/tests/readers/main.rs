//! What the readers make of resources, images, each stage's inputs and outputs, and subgroups.

#[cfg(feature = "glsl")]
mod images;
#[cfg(feature = "glsl")]
mod slots;
#[cfg(feature = "glsl")]
mod stages;
#[cfg(feature = "glsl")]
mod subgroups;
mod wgsl;

use wavestep_ir::{Abi, Function, Inst, Op};
use wavestep_shaders::{Interface, Linkage, Source, Stage};

/// An entry point whose module has verified.
struct Lowered {
    function: Function,
    interface: Interface,
}

impl Lowered {
    fn new(source: &Source, stage: Stage, linkage: &Linkage) -> Self {
        let abi = match stage {
            Stage::Compute => Abi::Hsa { version: 5 },
            _ => Abi::Mesa,
        };
        let (module, mut interfaces) = source.lower(&[stage], abi, linkage).unwrap();
        Self {
            function: module.functions.values().next().unwrap().clone(),
            interface: interfaces.remove(0),
        }
    }

    fn insts(&self) -> impl Iterator<Item = &Inst> {
        self.function.insts().map(|it| &self.function[it])
    }

    fn refusal(&self) -> Option<&str> {
        self.insts().find_map(|it| match &it.op {
            Op::Unsupported(what) => Some(&**what),
            _ => None,
        })
    }

    /// Those of `llvm.amdgcn`'s intrinsics whose names go on with `prefix`, each with the rest of its name.
    fn calls(&self, prefix: &str) -> Vec<(&'static str, &Inst)> {
        assert_eq!(self.refusal(), None);
        let rest = |it: &Inst| {
            it.op
                .name()
                .strip_prefix("llvm.amdgcn.")?
                .strip_prefix(prefix)
        };
        self.insts()
            .filter_map(|it| Some((rest(it)?, it)))
            .collect()
    }

    fn names(&self, prefix: &str) -> Vec<&'static str> {
        self.calls(prefix).iter().map(|it| it.0).collect()
    }

    /// The constant that each such call has as an operand.
    fn operands(&self, prefix: &str, at: usize) -> Vec<u128> {
        let calls = self.calls(prefix).into_iter();
        calls
            .filter_map(|it| self.function.bits(it.1.args[at]))
            .collect()
    }

    /// The target of each export, and its mask.
    fn exports(&self) -> Vec<(u128, u128)> {
        self.operands("exp", 0)
            .into_iter()
            .zip(self.operands("exp", 1))
            .collect()
    }

    /// Each resource's name and slot, in the order of their bindings.
    fn slots(&self) -> Vec<(&str, Option<u32>)> {
        assert_eq!(self.refusal(), None);
        let resources = self.interface.resources.values();
        resources.map(|it| (&*it.name, it.slot)).collect()
    }
}

#[cfg(feature = "glsl")]
fn linked(stage: Stage, text: &str, linkage: &Linkage) -> Lowered {
    let text = format!("#version 460\n{text}");
    let source = Source::glsl(&text, stage, &Default::default(), &mut |_, _| {
        Err(String::new())
    });
    Lowered::new(&source.unwrap(), stage, linkage)
}

#[cfg(feature = "glsl")]
fn glsl(stage: Stage, text: &str) -> Lowered {
    linked(stage, text, &Linkage::default())
}
