//! Judges a binary in memory against its source, as a compiler's own tests would.

use wavestep::{Error, Input, LaunchFile, Options};

const KERNEL: &str = "define amdgpu_kernel void @triple(ptr addrspace(1) %data) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i32, ptr addrspace(1) %data, i32 %id
  %old = load i32, ptr addrspace(1) %own
  %new = mul i32 %old, 3
  store i32 %new, ptr addrspace(1) %own
  ret void
}";
const LAUNCH: &str = "launch = [{ global = [4], args = [{ type = 'u32', data = [1, 2, 3, 4] }] }]";

fn main() -> Result<(), Error> {
    let (source, mut options) = (Input::memory("triple.ll", KERNEL), Options::default());
    let binary = wavestep::compile(source.clone(), &options)?.elf()?; // Your compiler goes here.
    options.program = Some(source);
    options.object = Some(Input::memory("triple.o", binary));

    let report = wavestep::diff(&LaunchFile::parse("triple.toml", LAUNCH)?, &options)?;
    assert!(report.passed(), "{report}");
    let data = report.launches[0].buffer(0).expect("it is a buffer");
    assert_eq!(data.as_slice::<u32>(), [3, 6, 9, 12]);
    Ok(())
}
