"""Runs a command without the system calls that came after Linux 5.12, and without PR_GET_AUXV of 6.4.

With NO_NFTABLES set, the kernel also seems to have been built without nftables.
"""

import ctypes
import errno
import os
import struct
import sys

PRCTL = {"x86_64": 157, "aarch64": 167}[os.uname().machine]
SOCKET = {"x86_64": 41, "aarch64": 198}[os.uname().machine]
MOUNT_SETATTR = 442
NETLINK_NETFILTER = 12
PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS, PR_GET_AUXV, MODE_FILTER = 22, 38, 0x41555856, 2
LOAD, IF_EQUAL, IF_ABOVE, RETURN = 0x20, 0x15, 0x25, 0x06
NUMBER, FIRST_ARGUMENT, THIRD_ARGUMENT = 0, 16, 32
FAIL, ALLOW = 0x50000, 0x7FFF0000

# A BPF instruction is an opcode, the jumps if true and if false, and an operand.
FILTER = [
    (LOAD, 0, 0, NUMBER),
    (IF_ABOVE, 0, 1, MOUNT_SETATTR),
    (RETURN, 0, 0, FAIL | errno.ENOSYS),
    (IF_EQUAL, 0, 3, PRCTL),
    (LOAD, 0, 0, FIRST_ARGUMENT),
    (IF_EQUAL, 0, 1, PR_GET_AUXV),
    (RETURN, 0, 0, FAIL | errno.EINVAL),
    (RETURN, 0, 0, ALLOW),
]
if "NO_NFTABLES" in os.environ:
    FILTER[:0] = [
        (LOAD, 0, 0, NUMBER),
        (IF_EQUAL, 0, 3, SOCKET),
        (LOAD, 0, 0, THIRD_ARGUMENT),
        (IF_EQUAL, 0, 1, NETLINK_NETFILTER),
        (RETURN, 0, 0, FAIL | errno.EPROTONOSUPPORT),
    ]

code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in FILTER))
program = ctypes.create_string_buffer(struct.pack("HP", len(FILTER), ctypes.addressof(code)))
libc = ctypes.CDLL(None, use_errno=True)
for words in (PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), (PR_SET_SECCOMP, MODE_FILTER, ctypes.addressof(program)):
    if libc.prctl(*map(ctypes.c_ulong, words)):
        sys.exit(os.strerror(ctypes.get_errno()))
os.execvp(sys.argv[1], sys.argv[1:])
