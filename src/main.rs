fn main() -> std::process::ExitCode {
    abx::main()
}
