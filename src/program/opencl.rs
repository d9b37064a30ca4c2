//! OpenCL C and bitcode to LLVM IR text, through the user's clang, libclc and `llvm-dis`.

use std::env;
use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::{self, Path, PathBuf};
use std::process::{Command, Stdio};

use wavestep_ir::Abi;
use wavestep_isa::Chip;

use crate::Error;

const LIBCLC_FOLDERS: [&str; 4] = [
    "/usr/lib/clc",
    "/usr/share/clc",
    "/usr/lib64/clc",
    "/usr/local/share/clc",
];

/// An LLVM program, which distributions install under several names.
struct Tool {
    name: &'static str,
    variable: &'static str,
    /// Suffixes of its name, best first.
    versions: &'static [&'static str],
    needed_for: &'static str,
    packages: &'static str,
}

/// clang must be at least as new as libclc; 19 is the pair that Wavestep is measured with.
const CLANG: Tool = Tool {
    name: "clang",
    variable: "WAVESTEP_CLANG",
    versions: &[
        "-19", "", "-22", "-21", "-20", "-18", "-17", "-16", "-15", "-14",
    ],
    needed_for: "OpenCL C",
    packages: "clang-19 libclc-19",
};

/// A newer `llvm-dis` reads older bitcode, but not the other way round.
const LLVM_DIS: Tool = Tool {
    name: "llvm-dis",
    variable: "WAVESTEP_LLVM_DIS",
    versions: &[
        "-22", "-21", "-20", "-19", "", "-18", "-17", "-16", "-15", "-14",
    ],
    needed_for: "bitcode",
    packages: "llvm-19",
};

impl Tool {
    /// Runs the tool on `input`, and gives what it prints.
    fn run(&self, input: &Path, arguments: &[OsString]) -> Result<String, Error> {
        let versioned = |suffix| format!("{}{suffix}", self.name).into();
        let names: Vec<OsString> = match env::var_os(self.variable) {
            Some(chosen) => vec![chosen],
            None => self.versions.iter().map(versioned).collect(),
        };
        for name in &names {
            let mut command = Command::new(name);
            let output = match command.args(arguments).stdin(Stdio::null()).output() {
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                Err(error) => {
                    let name = name.display();
                    return Err(Error::invalid(format!("cannot run {name}: {error}")));
                }
                Ok(output) => output,
            };
            if !output.status.success() {
                let message = format!("{} failed on {}", name.display(), input.display());
                let said = String::from_utf8_lossy(&output.stderr);
                return Err(Error::invalid(message).note(said.trim_end()));
            }
            return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
        }
        let (name, variable, packages) = (self.name, self.variable, self.packages);
        let message = format!("{} needs {name}, which was not found", self.needed_for);
        Err(Error::invalid(message).help(format!(
            "install it (on Debian, `apt install {packages}`), or set {variable} to its path"
        )))
    }
}

/// A path that no tool can take for an option or a response file.
fn inert(path: &Path) -> Result<OsString, Error> {
    // clang hands the bare file name on to its front end, which would expand it.
    let name = path.file_name().unwrap_or_default();
    if name.as_encoded_bytes().starts_with(b"@") {
        return Err(Error::unreadable(
            path,
            "LLVM takes a name that starts with `@` for a list of options",
        ));
    }
    let absolute = path::absolute(path).map_err(|error| Error::unreadable(path, error))?;
    Ok(absolute.into())
}

pub(super) fn disassemble_bitcode(path: &Path) -> Result<String, Error> {
    LLVM_DIS.run(path, &[inert(path)?, "-o".into(), "-".into()])
}

/// The arguments that decide what the preprocessor makes of `path`.
fn source_arguments(
    path: &Path,
    chip: Chip,
    options: &ClangOptions,
) -> Result<Vec<OsString>, Error> {
    let triple = triple(chip);
    let fixed = format!(
        "-x cl -cl-std=CL1.2 -target {triple} -mcpu={chip} -nogpulib -O2 -fno-crash-diagnostics \
         -D__IMAGE_SUPPORT__=1 -Xclang -cl-ext=+cl_khr_3d_image_writes"
    );
    let mut arguments: Vec<OsString> = fixed.split(' ').map(Into::into).collect();
    arguments.extend(options.0.iter().cloned());
    arguments.push(inert(path)?);
    Ok(arguments)
}

pub(super) fn compile(path: &Path, chip: Chip, options: &ClangOptions) -> Result<String, Error> {
    super::check_runs_kernels(chip)?;
    let mut arguments = source_arguments(path, chip, options)?;
    let output = "-S -emit-llvm -o - -Xclang -mlink-builtin-bitcode -Xclang";
    arguments.extend(output.split(' ').map(Into::into));
    arguments.push(inert(&libclc(chip)?)?);
    CLANG.run(path, &arguments)
}

/// Every file that [`compile`] reads.
pub(super) fn dependencies(
    path: &Path,
    chip: Chip,
    options: &ClangOptions,
) -> Result<Vec<PathBuf>, Error> {
    let mut arguments = source_arguments(path, chip, options)?;
    arguments.extend(["-M", "-MT", "object"].map(Into::into));
    let mut files = prerequisites(&CLANG.run(path, &arguments)?);
    files.push(libclc(chip)?);
    Ok(files)
}

/// Those of a rule for `make`, as clang escapes them.
fn prerequisites(rule: &str) -> Vec<PathBuf> {
    // No path holds a NUL, so that can stand for the spaces within one.
    let rule = rule.replace("\\\n", " ").replace("\\ ", "\0");
    let unescaped = |word: &str| {
        word.replace('\0', " ")
            .replace("\\#", "#")
            .replace("$$", "$")
    };
    let words = rule.split_ascii_whitespace().skip(1);
    words.map(|it| unescaped(it).into()).collect()
}

fn triple(chip: Chip) -> &'static str {
    let abi = if chip.is_r600_family() {
        Abi::R600
    } else {
        Abi::Mesa
    };
    abi.triple()
}

fn libclc(chip: Chip) -> Result<PathBuf, Error> {
    // It has no file for gfx702, which is a Hawaii.
    let library = if chip == Chip::Gfx702 {
        Chip::Hawaii
    } else {
        chip
    };
    let name = format!("{library}-{}.bc", triple(chip));
    let folders: Vec<PathBuf> = match env::var_os("WAVESTEP_LIBCLC") {
        Some(chosen) => vec![chosen.into()],
        None => LIBCLC_FOLDERS.iter().map(Into::into).collect(),
    };
    let mut files = folders.iter().map(|folder| folder.join(&name));
    files.find(|file| file.is_file()).ok_or_else(|| {
        Error::invalid(format!(
            "OpenCL C needs libclc's {name}, which was not found"
        ))
        .help(format!(
            "install it (on Debian, `apt install {}`), or set WAVESTEP_LIBCLC to its folder",
            CLANG.packages
        ))
    })
}

/// Options for clang that cannot make it load code or write files.
///
/// Launch files come from strangers, so only what is listed here gets through.
#[derive(Clone, Debug, Default)]
pub(crate) struct ClangOptions(Vec<OsString>);

impl ClangOptions {
    const WHOLE: [&str; 17] = [
        "-O0",
        "-O1",
        "-O2",
        "-O3",
        "-Os",
        "-Oz",
        "-g",
        "-w",
        "-ffast-math",
        "-fno-fast-math",
        "-funroll-loops",
        "-fno-unroll-loops",
        "-fno-inline",
        "-fno-builtin",
        "-fno-vectorize",
        "-fno-slp-vectorize",
        "-fno-discard-value-names",
    ];
    const PREFIXES: [&str; 4] = ["-cl-", "-W", "-std=", "-ffp-contract="];

    /// Splits `text` as a shell would, and adds each option. `-I` is relative to `folder`.
    pub fn add(&mut self, text: &str, folder: &Path) -> Result<(), Error> {
        let words = shlex::split(text);
        let words = words.ok_or_else(|| Error::invalid("the options have an unclosed quote"))?;
        let (mut words, options) = (words.into_iter(), &mut self.0);
        while let Some(mut word) = words.next() {
            if ["-D", "-U", "-I"].contains(&word.as_str()) {
                let missing = || Error::invalid(format!("`{word}` needs a value"));
                let value = words.next().ok_or_else(missing)?;
                word += &value;
            }
            if let Some(include) = word.strip_prefix("-I") {
                options.extend(["-I".into(), inert(&folder.join(include))?]);
            } else if Self::is_harmless(&word) {
                options.push(word.into());
            } else {
                let (whole, prefixes) = (Self::WHOLE.join(" "), Self::PREFIXES.join("… "));
                return Err(
                    Error::invalid(format!("the clang option `{word}` is not allowed"))
                        .note(format!("allowed: -D -U -I {prefixes}… {whole}"))
                        .help("for any other, run clang yourself and pass its .ll file"),
                );
            }
        }
        Ok(())
    }

    fn is_harmless(word: &str) -> bool {
        if let Some(name) = word.strip_prefix("-D").or(word.strip_prefix("-U")) {
            return name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
        }
        // No comma, so that `-Wp,` and its like cannot forward anything.
        let plain = |c: char| c.is_ascii_alphanumeric() || "-=.+".contains(c);
        let prefixed = Self::PREFIXES.iter().any(|prefix| word.starts_with(prefix));
        Self::WHOLE.contains(&word) || prefixed && word.chars().all(plain)
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::ClangOptions;

    #[test]
    fn ordinary_options_pass() {
        let text = "-D N=4 '-DSUM(a, b)=a + b' -cl-denorms-are-zero -O0 -Iinclude";
        let mut options = ClangOptions::default();
        options.add(text, Path::new("/base")).unwrap();
        let include = Path::new("/base").join("include");
        let expected = [
            "-DN=4",
            "-DSUM(a, b)=a + b",
            "-cl-denorms-are-zero",
            "-O0",
            "-I",
        ];
        assert_eq!(options.0[..5], expected);
        assert_eq!(options.0[5], include);
    }

    #[test]
    fn options_that_load_or_write_are_refused() {
        for text in [
            "-fplugin=a.so",
            "-fpass-plugin=a.so",
            "-Xclang -load",
            "-o out",
            "-MD",
            "-Wp,-MD,out",
            "-save-temps",
            "--config=a",
            "-B.",
            "@more",
            "-D @more",
            "-I @more",
            "-D ''",
            "-D",
            "other.cl",
        ] {
            assert!(
                ClangOptions::default().add(text, Path::new("")).is_err(),
                "{text}"
            );
        }
    }
}
