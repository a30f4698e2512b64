fn main() -> std::process::ExitCode {
    abx::cli::main()
}
