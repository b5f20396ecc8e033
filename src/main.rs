//! The `kofn` command.

fn main() -> std::process::ExitCode {
    kofn::main()
}
