//! `abx` once more, for `.ci/run` to link statically. An example shares the tests' build of the library.

fn main() -> std::process::ExitCode {
    abx::main()
}
