//! The command line.

use std::num::NonZeroUsize;
use std::ops::Range;
use std::path::PathBuf;
use std::time::Duration;

use crate::{
    Approximations, BackendOptions, Chip, Engine, Error, Fault, Finding, Input, Llc, Options,
};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum};

use wavestep_emulator::FindingKind;

use super::help;

/// Compile, emulate and check programs for AMD's Southern Islands and R600-family GPUs
#[derive(Parser)]
#[command(name = "wavestep", version, after_help = help::WAVESTEP)]
pub struct CommandLine {
    #[command(subcommand)]
    pub command: Command,
    /// A chip as llc names it, such as tahiti, gfx701, rv770, cypress or cayman
    /// [default: the program's own, else tahiti]
    #[arg(long, global = true, value_name = "CHIP", display_order = 0)]
    target: Option<String>,
}

impl CommandLine {
    pub fn target(&self) -> Result<Option<Chip>, Error> {
        self.target
            .as_deref()
            .map(crate::options::parse_target)
            .transpose()
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Compile if needed, execute, and check the launch file's expected values
    #[command(after_help = help::RUN)]
    Run(Run),
    /// Compare the interpreter with the emulator, on a launch file or on made-up inputs
    #[command(after_help = help::DIFF)]
    Diff(Diff),
    /// Run a program whose Mesa driver finds the emulated chip
    #[command(after_help = help::EXEC)]
    Exec(crate::cli::exec::Arguments),
    /// Compile LLVM IR, OpenCL C, WGSL, GLSL or SPIR-V to a code object
    #[command(after_help = help::COMPILE)]
    Compile(Compile),
    /// Assemble LLVM's syntax into a code object
    #[command(after_help = help::ASM)]
    Asm(Asm),
    /// Disassemble a code object to standard output
    #[command(after_help = help::DISASM)]
    Disasm(Disasm),
    /// Order moves that are meant to happen at once, or check someone else's order
    #[command(after_help = help::COPY)]
    Copy(crate::cli::copy::Arguments),
    /// Step through a wavefront, forward and backward
    #[command(after_help = help::DEBUG)]
    Debug(crate::cli::debug::Arguments),
    /// Generate programs and diff them
    #[command(after_help = help::FUZZ)]
    Fuzz(crate::cli::fuzz::Arguments),
    /// Shrink a program on which diff fails
    #[command(after_help = help::REDUCE)]
    Reduce(crate::cli::reduce::Arguments),
    /// Print the figures that `--timing` uses for a chip, each with its source
    #[command(after_help = help::PARAMETERS)]
    Parameters(crate::cli::timing::Parameters),
    /// Write out an example to start from, or list the examples
    #[command(after_help = help::EXAMPLE)]
    Example(crate::cli::example::Arguments),
    /// Print a script that makes a shell complete these commands
    #[command(after_help = help::COMPLETIONS)]
    Completions {
        /// The shell
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
pub struct Run {
    /// What executes the program
    #[arg(long, value_enum, default_value = "emulator")]
    engine: EngineName,
    #[command(flatten)]
    pub launches: Launches,
}

#[derive(Args)]
pub struct Diff {
    /// Give the emulator this binary instead of our backend's
    #[arg(long, value_name = "FILE")]
    object: Option<PathBuf>,
    /// Pass a float that depends on a choice the IR leaves open if it is this near, even outside its bound
    #[arg(long, value_name = "FRACTION", value_parser = fraction)]
    tolerance: Option<f64>,
    #[command(flatten)]
    pub launches: Launches,
}

/// What `run` and `diff` share.
#[derive(Args)]
pub struct Launches {
    /// Write buffer argument K of launch N to DIR/N/argK.npy, and a draw's picture to DIR/N/color0.png
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Print one JSON document instead of a line for each launch
    #[arg(long)]
    pub json: bool,
    /// Exit with 0 exactly where a finding of this kind is reported, such as `wrong-value`
    #[arg(long, value_name = "KIND", value_parser = kinds(), hide_possible_values = true)]
    pub expect: Option<String>,
    /// Where a made-up launch that fails is saved [default: wavestep-failures, or with --expect nowhere]
    #[arg(long, value_name = "DIR")]
    pub save: Option<PathBuf>,
    #[command(flatten)]
    pub inputs: Inputs,
    #[command(flatten)]
    pub trace: crate::cli::trace::Arguments,
    #[command(flatten)]
    pub timing: crate::cli::timing::Arguments,
}

/// What to run, and how to compile it.
#[derive(Args)]
pub struct Inputs {
    /// A launch file; or programs and folders of them, for which launches are made up
    #[arg(value_name = "LAUNCH.toml|PROGRAM", required = true)]
    pub files: Vec<PathBuf>,
    /// Make up other inputs for a program with no launch file [default: 0]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Use this in place of the launch file's program
    #[arg(long, value_name = "FILE")]
    program: Option<PathBuf>,
    /// Run only this launch, by name or by number from 0, or this function of a program; may be repeated
    #[arg(long, value_name = "LAUNCH")]
    launch: Vec<String>,
    #[command(flatten)]
    checking: Checking,
    #[command(flatten)]
    llc: OtherCompiler,
    #[command(flatten)]
    backend: Backend,
}

/// How to run, and what to check.
#[derive(Args)]
pub struct Checking {
    /// Host threads; 1 makes any run repeatable [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Stop a wavefront after this many instructions [default: 100000000]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    budget: Option<u64>,
    /// Turn on more of the emulator's checks
    #[arg(long, value_enum, value_delimiter = ',', help_heading = "Emulator")]
    check: Vec<Check>,
    #[command(flatten)]
    emulation: Emulation,
}

#[derive(Args)]
#[command(next_help_heading = "Emulator")]
pub struct Emulation {
    /// How to model rcp, rsq, sqrt, exp, log, sin and cos, whose exact bits are not published
    #[arg(long, value_enum, value_name = "MODEL", default_value = "nearest")]
    approximations: Model,
    /// Use neither host code nor the host's vector extensions; the results are the same
    #[arg(long)]
    portable: bool,
    /// Translate cold code for the host too, which tests the translator
    #[arg(long, conflicts_with = "portable")]
    translate_all: bool,
    /// Translate for AVX2 even where the host has AVX-512
    #[arg(long, conflicts_with = "portable")]
    avx2: bool,
}

#[derive(Args)]
#[command(next_help_heading = "LLVM")]
pub struct OtherCompiler {
    /// Compile kernels with this llc instead of our backend
    #[arg(long, value_name = "PATH", conflicts_with = "inject")]
    llc: Option<PathBuf>,
    /// More flags for llc, such as `-global-isel`, `-O0` or `-mattr=…`
    #[arg(long, value_name = "FLAGS", requires = "llc", allow_hyphen_values = true, value_parser = words)]
    llc_flags: Vec<Words>,
    /// Stop llc after this long [default: 10]
    #[arg(long, value_name = "SECONDS", requires = "llc")]
    llc_time: Option<u32>,
    /// Give llc this much address space [default: 4096]
    #[arg(long, value_name = "MIB", requires = "llc")]
    llc_memory: Option<u32>,
}

impl OtherCompiler {
    pub fn llc(&self) -> Option<Llc> {
        let mut llc = Llc::new(self.llc.as_ref()?);
        llc.time = self
            .llc_time
            .map_or(llc.time, |it| Duration::from_secs(it.into()));
        llc.memory = self.llc_memory.map_or(llc.memory, u64::from);
        llc.flags = self.llc_flags.iter().flat_map(|it| it.0.clone()).collect();
        Some(llc)
    }
}

#[derive(Args)]
pub struct Compile {
    /// A .ll, .bc, .cl, .wgsl, .vert, .frag, .comp or .spv file
    pub program: PathBuf,
    /// Where to write; `-` is standard output, and the default with -S
    #[arg(short, value_name = "OUT", required_unless_present_any = ["assembly", "emit_llvm"])]
    pub output: Option<PathBuf>,
    /// Write assembly instead of a code object
    #[arg(short = 'S')]
    pub assembly: bool,
    /// Write the program as LLVM IR, before any pass, for another compiler to take
    #[arg(long, conflicts_with_all = ["assembly", "json", "kernel"])]
    pub emit_llvm: bool,
    /// Compile only this kernel; may be repeated
    #[arg(long, value_name = "NAME")]
    pub kernel: Vec<String>,
    /// Report each kernel's resources as one JSON document
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub backend: Backend,
}

#[derive(Args)]
#[command(next_help_heading = "Compiler")]
pub struct Backend {
    /// -O0 turns the backend's optimizations off; any other level is the default
    #[arg(short = 'O', value_name = "LEVEL", value_parser = clap::value_parser!(u8).range(0..=3))]
    level: Option<u8>,
    /// Close the float choices that the IR leaves open, in the backend and the interpreter
    #[arg(long)]
    strict_fp: bool,
    /// Use at most this many VGPRs, and spill the rest
    #[arg(long, value_name = "N")]
    max_vgprs: Option<u32>,
    /// Use at most this many SGPRs, and spill the rest
    #[arg(long, value_name = "N")]
    max_sgprs: Option<u32>,
    /// On the R600 family, use at most this many registers, and spill the rest
    #[arg(long, value_name = "N")]
    max_gprs: Option<u32>,
    /// On the R600 family, give every private array 1, 2 or 4 channels of each register
    #[arg(long, value_name = "WIDTH")]
    stack_width: Option<u32>,
    /// Verify the IR after each pass, and prove the register allocation
    #[arg(long)]
    verify: bool,
    /// Plant this fault in the backend
    #[arg(long, value_name = "FAULT", value_parser = faults())]
    inject: Option<Fault>,
    /// Print each kernel to standard error after this pass, or after `all`
    #[arg(long, value_name = "PASS", value_delimiter = ',')]
    print_after: Vec<String>,
    /// Options for clang, where the program is OpenCL C
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    options: Option<String>,
}

#[derive(Args)]
pub struct Asm {
    /// Assembly in LLVM's syntax
    pub file: PathBuf,
    /// Where to write; `-` is standard output
    #[arg(short, value_name = "OUT")]
    pub output: PathBuf,
    /// Write bare instruction words: text if OUT ends in .hex, else little-endian bytes
    #[arg(long)]
    pub raw: bool,
}

#[derive(Args)]
pub struct Disasm {
    /// A code object, relocatable or linked
    pub file: PathBuf,
    /// Read bare instruction words: text if FILE ends in .hex, else little-endian bytes
    #[arg(long)]
    pub raw: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum EngineName {
    Emulator,
    Interpreter,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Check {
    /// Never-written LDS or scratch memory reaches a result; registers are always followed
    Uninitialized,
    /// Wavefronts touch the same memory with nothing to order them
    Races,
    /// Wait states that some compilers insert but AMD's manual does not ask for
    Unconfirmed,
    /// All of these
    All,
}

#[derive(Clone, Copy, ValueEnum)]
enum Model {
    /// Correctly rounded
    Nearest,
    /// Rounded away from zero
    Up,
    /// Rounded towards zero
    Down,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Stage {
    Vertex,
    #[value(alias = "fragment")]
    Pixel,
}

fn faults() -> impl TypedValueParser<Value = Fault> {
    PossibleValuesParser::new(Fault::all().map(Fault::name)).try_map(|name| {
        Fault::all()
            .find(|it| it.name() == name)
            .ok_or("no such fault")
    })
}

/// One argument that is split as a shell would split it.
#[derive(Clone)]
struct Words(Vec<String>);

fn words(text: &str) -> Result<Words, &'static str> {
    shlex::split(text)
        .map(Words)
        .ok_or("a quotation mark is not closed")
}

fn kinds() -> PossibleValuesParser {
    let checks = FindingKind::NAMES
        .iter()
        .filter(|it| !Finding::OWN_KINDS.contains(it));
    PossibleValuesParser::new(Finding::OWN_KINDS.iter().chain(checks).copied())
}

/// `4..8`, or `4` alone.
pub fn range(text: &str) -> Result<Range<u64>, &'static str> {
    let number = |text: &str| text.trim().replace('_', "").parse::<u64>().ok();
    let range = match text.split_once("..") {
        Some((start, end)) => number(start).zip(number(end)),
        None => number(text).and_then(|only| Some((only, only.checked_add(1)?))),
    };
    let range = range
        .map(|(start, end)| start..end)
        .filter(|it| !it.is_empty());
    range.ok_or("expected a number, or a range such as 0..100 that ends after it starts")
}

fn fraction(text: &str) -> Result<f64, &'static str> {
    let value = text
        .parse()
        .ok()
        .filter(|value: &f64| value.is_finite() && *value >= 0.0);
    value.ok_or("expected a number that is not negative, such as 1e-3")
}

impl Run {
    pub fn options(&self, target: Option<Chip>) -> Options {
        let mut options = self.launches.inputs.options(target);
        options.engine = match self.engine {
            EngineName::Emulator => Engine::Emulator,
            EngineName::Interpreter => Engine::Interpreter,
        };
        options
    }
}

impl Diff {
    pub fn options(&self, target: Option<Chip>) -> Options {
        let mut options = self.launches.inputs.options(target);
        options.object = self.object.as_ref().map(Input::from);
        options.tolerance = self.tolerance;
        options
    }
}

impl Inputs {
    pub fn options(&self, target: Option<Chip>) -> Options {
        let mut options = self.backend.options(target);
        options.program = self.program.as_ref().map(Input::from);
        options.launches.clone_from(&self.launch);
        options.llc = self.llc.llc();
        options.seed = self.seed.unwrap_or(0);
        self.checking.apply(&mut options);
        options
    }
}

impl Checking {
    pub fn apply(&self, options: &mut Options) {
        options.threads = self.threads;
        options.budget = self.budget;
        let wants = |check| self.check.contains(&check) || self.check.contains(&Check::All);
        options.checks.uninitialized = wants(Check::Uninitialized);
        options.checks.races = wants(Check::Races);
        options.checks.unconfirmed = wants(Check::Unconfirmed);
        self.emulation.apply(options);
    }
}

impl Emulation {
    pub fn apply(&self, options: &mut Options) {
        options.approximations = match self.approximations {
            Model::Nearest => Approximations::Nearest,
            Model::Up => Approximations::Up,
            Model::Down => Approximations::Down,
        };
        options.portable = self.portable;
        options.translation.is_forced = self.translate_all;
        if self.avx2 {
            options.translation.widest = crate::Extension::Avx2;
        }
    }
}

impl Backend {
    pub fn options(&self, target: Option<Chip>) -> Options {
        Options {
            target,
            strict_fp: self.strict_fp,
            clang_options: self.options.clone(),
            backend: BackendOptions {
                optimize: self.level != Some(0),
                max_vgprs: self.max_vgprs,
                max_sgprs: self.max_sgprs,
                max_gprs: self.max_gprs,
                stack_width: self.stack_width,
                verify: self.verify,
                inject: self.inject,
                print_after: self.print_after.clone(),
            },
            ..Options::default()
        }
    }
}
