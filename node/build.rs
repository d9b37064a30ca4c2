//! Builds the library that programs preload, for the crate to embed.

use std::env;
use std::path::Path;

fn main() {
    println!("cargo::rerun-if-changed=preload/node.c");
    if env::var("CARGO_CFG_TARGET_OS").as_deref() != Ok("linux") {
        return;
    }
    let folder = env::var_os("OUT_DIR").expect("cargo names a folder");
    let mut compiler = cc::Build::new()
        .opt_level(2)
        .debug(false)
        .get_compiler()
        .to_command();
    compiler.args(["-shared", "-fPIC", "preload/node.c", "-ldl", "-o"]);
    let status = compiler.arg(Path::new(&folder).join("node.so")).status();
    assert!(
        status.is_ok_and(|it| it.success()),
        "cannot compile preload/node.c"
    );
}
