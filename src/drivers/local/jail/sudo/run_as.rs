//! `run-as UID GID GROUPS PROGRAM [ARGUMENT...]`: the privileged half of a sandbox's `sudo`.
//!
//! This is a program of its own, which `build.rs` compiles and abx embeds. It uses no C library, so
//! that it runs in any image. In a sandbox with an id range it is set-user-id root. With a single id
//! it enters a user namespace in which that id is 0, and makes changes of owner and user do nothing.
#![no_std]
#![no_main]

use core::{arch::asm, arch::global_asm, ffi::CStr};

/// These two paths are also in `mod.rs`.
const PREPARE_SOCKET: &[u8] = b"/.abx/prepare.sock";
const ROOT_NAMESPACE: &CStr = c"/.abx/root-namespace";
/// The same capabilities as `jail::ROOT_CAPABILITIES`.
const ROOT_CAPABILITIES: u64 = 0xc04fb;
const MAX_GROUPS: usize = 64;

#[cfg(target_arch = "x86_64")]
mod call {
    pub const READ: usize = 0;
    pub const WRITE: usize = 1;
    pub const CLOSE: usize = 3;
    pub const IOCTL: usize = 16;
    pub const SOCKET: usize = 41;
    pub const CONNECT: usize = 42;
    pub const EXECVE: usize = 59;
    pub const GETEUID: usize = 107;
    pub const SETGROUPS: usize = 116;
    pub const SETRESUID: usize = 117;
    pub const SETRESGID: usize = 119;
    pub const PRCTL: usize = 157;
    pub const EXIT_GROUP: usize = 231;
    pub const OPENAT: usize = 257;
    pub const SETNS: usize = 308;
    /// The `chown`, `setuid` and `setgid` families, and `setgroups`.
    pub const FAKED: [u32; 11] = [92, 93, 94, 260, 105, 106, 113, 114, 116, 117, 119];
}

/// The numbers that the newer architectures share.
#[cfg(not(target_arch = "x86_64"))]
mod call {
    pub const IOCTL: usize = 29;
    pub const OPENAT: usize = 56;
    pub const CLOSE: usize = 57;
    pub const READ: usize = 63;
    pub const WRITE: usize = 64;
    pub const EXIT_GROUP: usize = 94;
    pub const SETRESUID: usize = 147;
    pub const SETRESGID: usize = 149;
    pub const SETGROUPS: usize = 159;
    pub const PRCTL: usize = 167;
    pub const GETEUID: usize = 175;
    pub const SOCKET: usize = 198;
    pub const CONNECT: usize = 203;
    pub const EXECVE: usize = 221;
    pub const SETNS: usize = 268;
    /// The `chown`, `setuid` and `setgid` families, and `setgroups`.
    pub const FAKED: [u32; 9] = [54, 55, 143, 144, 145, 146, 147, 149, 159];
}

// The kernel starts a program with `argc`, `argv` and the environment on its stack.
#[cfg(target_arch = "x86_64")]
global_asm!(".globl _start", "_start: mov rdi, rsp", "call {}", sym start);
#[cfg(target_arch = "aarch64")]
global_asm!(".globl _start", "_start: mov x0, sp", "bl {}", sym start);
#[cfg(target_arch = "riscv64")]
global_asm!(".globl _start", "_start: mv a0, sp", "call {}", sym start);

/// Makes a system call. A negative result is an error.
fn syscall(number: usize, a: usize, b: usize, c: usize) -> isize {
    let result;
    // SAFETY: each caller passes pointers to memory that lives through the call.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!("syscall", inout("rax") number => result, in("rdi") a, in("rsi") b, in("rdx") c,
            out("rcx") _, out("r11") _);
        #[cfg(target_arch = "aarch64")]
        asm!("svc 0", in("x8") number, inout("x0") a => result, in("x1") b, in("x2") c);
        #[cfg(target_arch = "riscv64")]
        asm!("ecall", in("a7") number, inout("a0") a => result, in("a1") b, in("a2") c);
    }
    result
}

fn fail(message: &str, status: usize) -> ! {
    syscall(call::WRITE, 2, message.as_ptr() as usize, message.len());
    loop {
        syscall(call::EXIT_GROUP, status, 0, 0);
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    fail("run-as: internal error\n", 1)
}

fn check(result: isize) {
    if result < 0 {
        fail("sudo: cannot change the user\n", 1)
    }
}

/// Reads a decimal number, and moves `text` past it and past the space that may follow it.
fn take_number(text: &mut *const u8) -> Option<u32> {
    let mut number = None;
    // SAFETY: `text` points into an argument, and is not moved past the NUL that ends it.
    unsafe {
        while (**text).is_ascii_digit() {
            let digit = u32::from(**text - b'0');
            number = Some(number.unwrap_or(0u32).checked_mul(10)?.checked_add(digit)?);
            *text = text.add(1);
        }
        if **text == b' ' {
            *text = text.add(1);
        }
    }
    number
}

/// Waits until the guest has prepared the sandbox for root, and prints what it has to say.
fn wait_for_preparation() {
    const AF_UNIX: u16 = 1;
    const SOCK_STREAM: usize = 1;
    const TIOCGWINSZ: usize = 0x5413;
    #[repr(C)]
    struct Address(u16, [u8; PREPARE_SOCKET.len()]);
    static ADDRESS: Address = Address(AF_UNIX, *PREPARE_SOCKET.first_chunk().unwrap());

    let mut buffer = core::mem::MaybeUninit::<[u8; 512]>::uninit();
    let buffer = buffer.as_mut_ptr() as usize;
    let has_terminal = u8::from(syscall(call::IOCTL, 2, TIOCGWINSZ, buffer) == 0);
    let socket = syscall(call::SOCKET, AF_UNIX.into(), SOCK_STREAM, 0) as usize;
    let address = &raw const ADDRESS as usize;
    if syscall(call::CONNECT, socket, address, size_of::<Address>()) == 0 {
        syscall(call::WRITE, socket, &raw const has_terminal as usize, 1);
        while let length @ 1.. = syscall(call::READ, socket, buffer, 512) {
            syscall(call::WRITE, 2, buffer, length as usize);
        }
    }
    syscall(call::CLOSE, socket, 0, 0);
}

/// Becomes id 0 in a sandbox that has a single id.
fn pretend_to_be_root() {
    const CLONE_NEWUSER: usize = 0x1000_0000;
    const PR_SET_SECCOMP: usize = 22;
    const PR_CAPBSET_DROP: usize = 24;
    const SECCOMP_MODE_FILTER: usize = 2;
    const COUNT: usize = call::FAKED.len();

    /// One instruction of classic BPF: its code, how far to jump if true and if false, and a value.
    #[derive(Clone, Copy)]
    #[repr(C)]
    struct Instruction(u16, u8, u8, u32);
    #[repr(C)]
    struct Program(u16, *const Instruction);
    static FILTER: [Instruction; COUNT + 3] = {
        let load_call_number = Instruction(0x20, 0, 0, 0);
        let mut filter = [load_call_number; COUNT + 3];
        let mut index = 0;
        while index < COUNT {
            let jump_to_last = (COUNT - index) as u8;
            filter[1 + index] = Instruction(0x15, jump_to_last, 0, call::FAKED[index]);
            index += 1;
        }
        // Allow the call, or skip it and return "error" 0.
        filter[COUNT + 1] = Instruction(0x06, 0, 0, 0x7fff_0000);
        filter[COUNT + 2] = Instruction(0x06, 0, 0, 0x0005_0000);
        filter
    };

    let namespace = syscall(call::OPENAT, 0, ROOT_NAMESPACE.as_ptr() as usize, 0) as usize;
    check(syscall(call::SETNS, namespace, CLONE_NEWUSER, 0));
    syscall(call::CLOSE, namespace, 0, 0);
    for capability in (0..64).filter(|bit| ROOT_CAPABILITIES >> bit & 1 == 0) {
        syscall(call::PRCTL, PR_CAPBSET_DROP, capability, 0);
    }
    let program = Program(FILTER.len() as u16, FILTER.as_ptr());
    let program = &raw const program as usize;
    check(syscall(
        call::PRCTL,
        PR_SET_SECCOMP,
        SECCOMP_MODE_FILTER,
        program,
    ));
}

fn change_user(uid: usize, gid: usize, mut group_list: *const u8) {
    let mut groups = [const { core::mem::MaybeUninit::<u32>::uninit() }; MAX_GROUPS];
    let mut count = 0;
    for slot in &mut groups {
        let Some(group) = take_number(&mut group_list) else {
            break;
        };
        slot.write(group);
        count += 1;
    }
    check(syscall(call::SETGROUPS, count, groups.as_ptr() as usize, 0));
    check(syscall(call::SETRESGID, gid, gid, gid));
    check(syscall(call::SETRESUID, uid, uid, uid));
}

extern "C" fn start(stack: *const *const u8) -> ! {
    // SAFETY: the stack holds `argc`, that many arguments, a null and the environment. No index
    // beyond `argc` is read.
    let word = |index| unsafe { *stack.add(index) };
    let argc = word(0) as usize;
    let number = |index| take_number(&mut word(index)).filter(|id| *id != u32::MAX);
    let ids = (argc >= 5).then(|| number(2).zip(number(3))).flatten();
    let Some((uid, gid)) = ids else {
        fail("usage: run-as UID GID GROUPS PROGRAM [ARGUMENT...]\n", 2)
    };
    wait_for_preparation();
    if syscall(call::GETEUID, 0, 0, 0) == 0 {
        change_user(uid as usize, gid as usize, word(4));
    } else if uid == 0 {
        pretend_to_be_root();
    }
    let arguments = stack.wrapping_add(5) as usize;
    let environment = stack.wrapping_add(argc + 2) as usize;
    syscall(call::EXECVE, word(5) as usize, arguments, environment);
    fail("run-as: cannot run the program\n", 126)
}
