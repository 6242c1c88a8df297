//! The `nimsweep` executable.

fn main() -> std::process::ExitCode {
    nimsweep::cli::main(std::env::args_os())
}
