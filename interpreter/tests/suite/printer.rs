//! What is printed reads back as the same program.

use wavestep_ir::{Abi, print};

use crate::support::{Launch, PROGRAMS, cases, kernel, read};

#[test]
fn programs_keep_their_text_and_their_results() {
    for program in PROGRAMS {
        let module = read(program);
        let reread = read(&print(&module));
        assert_eq!(print(&reread), print(&read(&print(&reread))));
        let [before, after] = [&module, &reread].map(|it| Launch::of(64).run_module(it).exact());
        assert_eq!(before, after);
    }
}

#[test]
fn operations_keep_their_flags_constants_and_modes() {
    use cases::{AMDGCN, FLOATS, INTEGERS, MARKS, VECTORS};
    for case in [INTEGERS, FLOATS, VECTORS, AMDGCN, MARKS]
        .into_iter()
        .flat_map(cases::parse)
    {
        // llc 19 takes no `samesign`, and no fast-math flags on a cast.
        if !case.line.contains("samesign") && !case.line.starts_with("sitofp i32 0") {
            assert_eq!(case.departure(&read(&print(&read(&case.text)))), None);
        }
    }
}

#[test]
fn the_launch_convention_is_kept() {
    let abis = [
        Abi::Mesa,
        Abi::Hsa { version: 4 },
        Abi::Hsa { version: 5 },
        Abi::Bare,
        Abi::R600,
    ];
    for abi in abis {
        let module = wavestep_ir::read(&kernel(""), abi).unwrap();
        assert_eq!(read(&print(&module)).abi, abi);
    }
}

#[test]
fn any_name_is_kept() {
    let module = read(r#"define amdgpu_kernel void @"1 \22é\5C\0A"() { ret void }"#);
    let module = read(&print(&module));
    assert_eq!(module.kernels().next().unwrap().1.name, "1 \"é\\\n");
}
