"""Makes system calls that a sandbox must refuse, with harmless arguments, and prints each one's error."""

import ctypes
import errno
import os
import termios

UNSHARE, CLONE, KEYCTL, BPF, PERF, SETNS, SOCKET, IOCTL = {
    "x86_64": (272, 56, 250, 321, 298, 308, 41, 16),
    "aarch64": (97, 220, 219, 280, 241, 268, 198, 29),
}[os.uname().machine]
CALLS = {
    "unshare-user": (UNSHARE, 0x10000000),
    "unshare-network": (UNSHARE, 0x40000000),
    "clone-user": (CLONE, 0x10000000 | 0x200),
    "clone3": (435, 0, 0),
    "keyctl": (KEYCTL, -1),
    "bpf": (BPF, -1),
    "perf": (PERF, 0),
    "io_uring": (425, 0, 0),
    "setns": (SETNS, -1, 0),
    "vsock": (SOCKET, 40, -1, 0),
    "type": (IOCTL, -1, termios.TIOCSTI, 0),
    "type-with-high-bits": (IOCTL, -1, termios.TIOCSTI | 1 << 32, 0),
}

libc = ctypes.CDLL(None, use_errno=True)
for name, words in CALLS.items():
    result = libc.syscall(*map(ctypes.c_long, words))
    print(name, errno.errorcode[ctypes.get_errno()] if result < 0 else "allowed")
