//! The `wavestep` command.

fn main() -> std::process::ExitCode {
    wavestep::cli::main()
}
