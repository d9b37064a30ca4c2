//! Our backend beside `llc-19 -O2`, and how it scales. See `docs/performance.md`.
//!
//! Needs `clang-19`, `llc-19`, `libclc-19` and GNU `time`.

mod support;

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use clap::Parser;
use support::{Result, compile, geometric_mean, megabytes, seconds};

#[derive(Parser)]
struct Arguments {
    /// Folders of launch files for OpenCL C. With none, measures how compiling scales.
    folders: Vec<PathBuf>,
    /// Take every Nth file of a folder.
    #[arg(long, default_value_t = 1)]
    every: usize,
    #[arg(long, default_value = "tahiti")]
    target: String,
    /// What `cargo bench` passes.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    let (arguments, scratch) = (Arguments::parse(), tempfile::tempdir()?);
    if arguments.folders.is_empty() {
        return scaling(scratch.path());
    }
    arguments
        .folders
        .iter()
        .try_for_each(|folder| beside_llc(folder, &arguments, scratch.path()))
}

fn beside_llc(folder: &Path, arguments: &Arguments, scratch: &Path) -> Result<()> {
    let print = |name: &str, [issued, cycles, time]: [f64; 3]| {
        println!("{name:44} {issued:12.2} {cycles:8.2} {:14.1}", time.recip());
    };
    println!(
        "{:44} {:>12} {:>8} {:>14}",
        "ours over llc's", "instructions", "cycles", "compile speed"
    );
    let mut rows = Vec::new();
    for file in support::launch_files(folder)?
        .iter()
        .step_by(arguments.every)
    {
        let name = file.file_stem().unwrap_or_default().to_string_lossy();
        match measure(file, &arguments.target, scratch) {
            Ok([ours, theirs]) => {
                let ratios = [0, 1, 2].map(|column| ours[column] / theirs[column]);
                print(&name, ratios);
                rows.push(ratios);
            }
            Err(error) => println!("{name:44} left out: {error}"),
        }
    }
    let means = [0, 1, 2].map(|column| geometric_mean(rows.iter().map(|row| row[column])));
    print(&format!("geometric mean of {}", rows.len()), means);
    Ok(())
}

/// The instructions issued, their cycles and the seconds to compile, for our backend and then for llc.
fn measure(file: &Path, target: &str, scratch: &Path) -> Result<[[f64; 3]; 2]> {
    let (ir, object) = (scratch.join("kernel.ll"), scratch.join("kernel.o"));
    support::write_ir(file, target, &ir)?;
    let with = |compiler: &mut Command| -> Result<[f64; 3]> {
        let time = seconds(compiler)?;
        let [instructions, cycles] = support::counts(file, &object)?;
        Ok([instructions, cycles, time])
    };
    let mut llc = Command::new("llc-19");
    llc.args([&format!("-mcpu={target}"), "-O2", "-filetype=obj"]);
    llc.arg(&ir).arg("-o").arg(&object);
    Ok([with(&mut compile(&ir, target, &object))?, with(&mut llc)?])
}

/// A piece of a kernel that computes `%y` from `%x`, starting in block `start` and ending in `end`.
/// `#` stands for the piece's number.
const SHAPES: [(&str, &str); 4] = [
    (
        "straight",
        "%p# = getelementptr i32, ptr addrspace(1) %own, i32 #\n%a# = load i32, ptr addrspace(1) %p#\n%b# = mul i32 %a#, %x#\n%y# = xor i32 %b#, %id\nstore i32 %y#, ptr addrspace(1) %p#\nbr label %end#\nend#:",
    ),
    (
        "branches",
        "%c# = icmp ult i32 %x#, #\nbr i1 %c#, label %then#, label %end#\nthen#:\n%a# = mul i32 %x#, %id\nstore i32 %a#, ptr addrspace(1) %own\nbr label %end#\nend#:\n%y# = phi i32 [%a#, %then#], [%x#, %start#]",
    ),
    (
        "loops",
        "br label %loop#\nloop#:\n%a# = phi i32 [%x#, %start#], [%y#, %loop#]\n%b# = mul i32 %a#, %id\n%y# = add i32 %b#, #\n%c# = icmp ult i32 %y#, %x#\nbr i1 %c#, label %loop#, label %end#\nend#:",
    ),
    (
        "exits",
        "%a# = mul i32 %x#, %id\n%y# = add i32 %a#, #\n%c# = icmp eq i32 %y#, 7\nbr i1 %c#, label %exit, label %end#\nend#:",
    ),
];

fn kernel(piece: &str, count: usize) -> Result<String> {
    let mut text = "declare i32 @llvm.amdgcn.workitem.id.x()\ndefine amdgpu_kernel void @long(ptr addrspace(1) %data) {\n".to_owned();
    text += "%id = call i32 @llvm.amdgcn.workitem.id.x()\n%own = getelementptr i32, ptr addrspace(1) %data, i32 %id\n%y0 = add i32 %id, 1\nbr label %start1\n";
    for number in 1..=count {
        let piece = piece
            .replace("%x#", &format!("%y{}", number - 1))
            .replace('#', &number.to_string());
        writeln!(
            text,
            "start{number}:\n{piece}\nbr label %start{}",
            number + 1
        )?;
    }
    writeln!(
        text,
        "start{}:\nstore i32 %y{count}, ptr addrspace(1) %own\nbr label %exit\nexit:\nret void\n}}",
        count + 1
    )?;
    Ok(text)
}

fn scaling(scratch: &Path) -> Result<()> {
    let (ir, object) = (scratch.join("long.ll"), scratch.join("long.o"));
    println!("{:10} {:>8} {:>8} {:>8}", "shape", "pieces", "ms", "MB");
    for (name, piece) in SHAPES {
        for count in [500, 5_000, 50_000] {
            fs::write(&ir, kernel(piece, count)?)?;
            let mut compile = compile(&ir, "tahiti", &object);
            let (time, memory) = (seconds(&mut compile)? * 1e3, megabytes(&compile)?);
            println!("{name:10} {count:8} {time:8.1} {memory:8.1}");
        }
    }
    Ok(())
}
