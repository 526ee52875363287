//! The `nearcast` command.

fn main() -> std::process::ExitCode {
    nearcast::__private::main()
}
