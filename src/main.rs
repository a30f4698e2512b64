use std::process::ExitCode;

#[cfg(not(windows))]
fn main() -> ExitCode {
    abx::main()
}

/// Windows gives the main thread 1 or 2 MiB of stack, which `once` overflows. Linux gives it 8.
#[cfg(windows)]
fn main() -> ExitCode {
    let thread = std::thread::Builder::new().stack_size(8 << 20);
    match thread.spawn(abx::main) {
        Ok(thread) => thread.join().unwrap_or(ExitCode::FAILURE),
        Err(_) => abx::main(),
    }
}
