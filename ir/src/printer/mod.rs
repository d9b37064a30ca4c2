//! Writes LLVM's text form, as llc 19 and later take it.

mod function;
mod overload;
mod syntax;

use std::collections::BTreeMap;
use std::fmt::Write;

use self::function::FunctionPrinter;
use self::syntax::{Name, Syntax};
use crate::{Abi, Function, Module, Type, Types};

/// The text of `module`, which llc and [`crate::read`] take.
///
/// [`crate::Op::Unsupported`] is written as a call of an intrinsic that does not exist.
pub fn print(module: &Module) -> String {
    let syntax = Syntax::new(module);
    let triple = module.abi.triple();
    let layout = &module.types.layout().text;
    let mut lines = vec![format!(
        "target datalayout = \"{layout}\"\ntarget triple = \"{triple}\"\n"
    )];
    lines.extend(syntax.definitions());
    for global in module.globals.values() {
        let (linkage, contents) = match &global.initializer {
            Some(constant) => (
                "internal",
                format!(" {}", syntax.constant(global.ty, constant)),
            ),
            None => ("external", String::new()),
        };
        let kind = if global.constant {
            "constant"
        } else {
            "global"
        };
        let (name, ty) = (Name(&global.name), syntax.ty(global.ty));
        let (space, align) = (global.space.0, global.align);
        lines.push(format!(
            "@{name} = {linkage} addrspace({space}) {kind} {ty}{contents}, align {align}"
        ));
    }
    let mut trailer = Trailer::default();
    for function in module.functions.values() {
        lines.push(format!(
            "\n{}",
            FunctionPrinter::print(&syntax, function, &mut trailer)
        ));
    }
    if let Abi::Hsa { version } = module.abi {
        let flag = format!("i32 1, !\"amdhsa_code_object_version\", i32 {version}00");
        lines.push(format!(
            "\n!llvm.module.flags = !{{{}}}",
            trailer.node(flag)
        ));
    }
    lines.push(String::new());
    lines.extend(trailer.declarations.into_values());
    let nodes = trailer.nodes.iter().enumerate();
    lines.extend(nodes.map(|(number, node)| format!("!{number} = !{{{node}}}")));
    lines.join("\n").trim_end().to_owned() + "\n"
}

/// The text of one function, which need not be in `module` but uses its types, globals and callees.
pub fn print_function(module: &Module, function: &Function) -> String {
    FunctionPrinter::print(&Syntax::new(module), function, &mut Trailer::default()) + "\n"
}

/// How a message spells `ty`. A long one is cut short.
pub(crate) fn type_name(types: &Types, ty: Type) -> String {
    /// Refuses more text once it is full, which stops the walk over the type.
    struct Bounded(String);
    impl Write for Bounded {
        fn write_str(&mut self, text: &str) -> std::fmt::Result {
            self.0.push_str(text);
            (self.0.len() < 200).then_some(()).ok_or(std::fmt::Error)
        }
    }
    let mut text = Bounded(String::new());
    match syntax::write_type(&mut text, types, ty, &|_| false) {
        Ok(()) => text.0,
        Err(_) => text.0 + "...",
    }
}

/// What functions refer to, and is written after them.
#[derive(Default)]
struct Trailer {
    /// The declaration of each intrinsic, by its full name.
    declarations: BTreeMap<String, String>,
    nodes: Vec<String>,
}

impl Trailer {
    /// A reference to a metadata node with these contents.
    fn node(&mut self, contents: String) -> String {
        let number = self.nodes.iter().position(|node| *node == contents);
        let number = number.unwrap_or_else(|| {
            self.nodes.push(contents);
            self.nodes.len() - 1
        });
        format!("!{number}")
    }
}
