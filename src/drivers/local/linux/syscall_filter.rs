//! Compiles the seccomp filters of the guest and of the egress process.

use std::collections::BTreeMap;

use libc::{BPF_ABS, BPF_JMP, BPF_JSET, BPF_K, BPF_LD, BPF_RET, BPF_W, c_long};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompFilter, SeccompRule, sock_filter,
};

/// The bit that marks a call of the x32 ABI, which numbers the calls a second time under the same
/// architecture.
const X32_BIT: u32 = 0x4000_0000;

/// The rules of each call. To seccompiler, an empty list matches whatever the arguments are.
pub type Rules = BTreeMap<c_long, Vec<SeccompRule>>;

pub fn always(calls: &[c_long]) -> Rules {
    calls.iter().map(|call| (*call, Vec::new())).collect()
}

/// Returns a filter under which the calls that match `rules` fail with `errno`. Every x32 call fails
/// as on a kernel without that ABI, because its other number would get it past the rules.
pub fn refusing(rules: Rules, errno: i32) -> Result<BpfProgram, BackendError> {
    let architecture = std::env::consts::ARCH.try_into()?;
    let on_match = SeccompAction::Errno(errno as u32);
    let filter = SeccompFilter::new(rules, SeccompAction::Allow, on_match, architecture)?;
    // An instruction's last argument is how many others a failed test skips.
    let instruction = |code: u32, k: u32, jf: u8| sock_filter {
        code: code as u16,
        jt: 0,
        jf,
        k,
    };
    let mut program = vec![
        // The call's number is at offset 0.
        instruction(BPF_LD | BPF_W | BPF_ABS, 0, 0),
        instruction(BPF_JMP | BPF_JSET | BPF_K, X32_BIT, 1),
        instruction(
            BPF_RET | BPF_K,
            SeccompAction::Errno(libc::ENOSYS as u32).into(),
            0,
        ),
    ];
    program.extend(BpfProgram::try_from(filter)?);
    Ok(program)
}
