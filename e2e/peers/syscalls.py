"""Makes system calls that a sandbox must refuse, with harmless arguments, and prints each one's error."""

import ctypes
import errno
import termios

# The numbers are those of x86-64.
CALLS = {
    "unshare-user": (272, 0x10000000),
    "clone-user": (56, 0x10000000 | 0x200),
    "clone3": (435, 0, 0),
    "keyctl": (250, -1),
    "bpf": (321, -1),
    "perf": (298, 0),
    "io_uring": (425, 0, 0),
    "setns": (308, -1, 0),
    "vsock": (41, 40, -1, 0),
    "type": (16, -1, termios.TIOCSTI, 0),
    "type-with-high-bits": (16, -1, termios.TIOCSTI | 1 << 32, 0),
}

libc = ctypes.CDLL(None, use_errno=True)
for name, words in CALLS.items():
    result = libc.syscall(*map(ctypes.c_long, words))
    print(name, errno.errorcode[ctypes.get_errno()] if result < 0 else "allowed")
