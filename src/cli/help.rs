//! What `--help` says after the flags. A test runs each line that starts with `wavestep`.

pub const WAVESTEP: &str = "\
To start:
  wavestep example collatz
  wavestep diff collatz.toml

Exit status:
  0  all is well
  1  a wrong value, a fault of the program, or a finding
  2  input that cannot be used
  3  no verdict: a feature is unsupported, or a comparison proves nothing";

pub const RUN: &str = "\
Examples:
  wavestep run sum.toml --target bonaire --out buffers
  wavestep run sum.toml --check all
  wavestep run sum.toml --timing --listing";

pub const DIFF: &str = "\
Examples:
  wavestep diff collatz.toml --target cypress

  Make up the launches, for programs or folders of them:
  wavestep diff collatz.ll scan.wgsl

  Judge a binary, from any compiler, against its source:
  wavestep compile collatz.ll -o collatz.o
  wavestep diff collatz.toml --object collatz.o";

pub const COMPILE: &str = "\
Examples:
  wavestep compile sum.ll -o sum.o
  wavestep compile scan.wgsl -S --target cayman";

pub const ASM: &str = "\
Examples:
  wavestep asm square.s -o square.o
  wavestep asm missing_wait.s --raw -o words.hex";

pub const DISASM: &str = "\
Examples:
  wavestep asm square.s -o square.o
  wavestep disasm square.o";

pub const COPY: &str = "\
Examples:
  wavestep copy 'v[1:4] <- v[0:3], s4 <- s5'
  wavestep copy 'T0.XY <- T0.YX' --target cayman";

pub const DEBUG: &str = "\
Examples:
  wavestep debug sum.toml --wave 3
  wavestep debug sum.toml --batch --ex 'step 5' --ex 'print v0'";

pub const FUZZ: &str = "\
Examples:
  wavestep fuzz --seeds 0..20 --target cayman
  wavestep fuzz --merge fuzz-results --out all-results";

pub const EXEC: &str = "\
Examples:
  wavestep exec --target pitcairn -- true";

pub const REDUCE: &str = "\
Examples:
  wavestep reduce sum.toml --inject drop-waitcnt -o small.toml";

pub const PARAMETERS: &str = "\
Examples:
  wavestep parameters --target hawaii > mine.toml
  wavestep run sum.toml --target hawaii --parameters mine.toml";

pub const EXAMPLE: &str = "\
Examples:
  wavestep example
  wavestep example knot --out scene";

pub const COMPLETIONS: &str = "\
Examples:
  wavestep completions bash > wavestep.bash
  wavestep completions zsh > _wavestep";
