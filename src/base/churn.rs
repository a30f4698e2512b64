//! A test helper for code that watches directories. It races that code against a thread that keeps
//! creating and removing a directory.

use std::{
    fs,
    path::Path,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

/// How many times the check runs, and the directory comes and goes, at the least.
const ROUNDS: usize = 500;

/// Calls `check` repeatedly while `directory` comes and goes. Each thread carries on until both
/// have done [`ROUNDS`], so neither can finish before the other has begun.
pub fn while_directory_churns(directory: &Path, mut check: impl FnMut() + Send) {
    let churns = AtomicUsize::new(0);
    std::thread::scope(|scope| {
        let checker = scope.spawn(|| {
            let mut checks = 0;
            while checks < ROUNDS || churns.load(Relaxed) < ROUNDS {
                check();
                checks += 1;
            }
        });
        while !checker.is_finished() {
            if let Err(error) = fs::create_dir(directory).and_then(|()| fs::remove_dir(directory)) {
                // Let the checker end, or the scope would wait for it for ever.
                churns.store(ROUNDS, Relaxed);
                panic!("cannot churn {}: {error}", directory.display());
            }
            churns.fetch_add(1, Relaxed);
        }
    });
}
