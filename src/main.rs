//! The `nearcast` command.

fn main() -> std::process::ExitCode {
    nearcast::cli::main()
}
