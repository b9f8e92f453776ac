"""Linux calls that make a service die with its parent, and keep it from listening on the network."""

import ctypes
import errno
import signal
import struct

PR_SET_PDEATHSIG, PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS = 1, 22, 38
SECCOMP_MODE_FILTER = 2
LOAD_WORD, JUMP_IF_EQUAL, RETURN = 0x20, 0x15, 0x06
ALLOW, ANSWER_WITH_ERRNO = 0x7FFF0000, 0x00050000
SYS_LISTEN, SYS_ACCEPT4 = 50, 288  # On x86-64.


def die_with_parent() -> None:
    """So that a killed supervisor leaves nothing running."""
    _prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


def can_deafen() -> bool:
    """A kernel that has seccomp filters complains of the missing program, not of the request."""
    return _prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER) == errno.EFAULT


def deafen() -> None:
    """Let this process connect, and believe that it listens, while its ports refuse every connection.

    Unlike a network namespace, this needs no privilege and keeps the other services within reach.
    """
    steps = [
        (LOAD_WORD, 0, 0, 0),  # The system call's number.
        (JUMP_IF_EQUAL, 0, 1, SYS_LISTEN),
        (RETURN, 0, 0, ANSWER_WITH_ERRNO | 0),
        (JUMP_IF_EQUAL, 0, 1, SYS_ACCEPT4),
        (RETURN, 0, 0, ANSWER_WITH_ERRNO | errno.EAGAIN),
        (RETURN, 0, 0, ALLOW),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = ctypes.create_string_buffer(struct.pack("HP", len(steps), ctypes.addressof(code)))
    _prctl(PR_SET_NO_NEW_PRIVS, 1)
    if failure := _prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, ctypes.addressof(program)):
        raise OSError(failure, "Could not install the seccomp filter")


def _prctl(option: int, first: int, second: int = 0) -> int:
    """The errno, or 0."""
    arguments = map(ctypes.c_ulong, (first, second, 0, 0))
    return ctypes.get_errno() if ctypes.CDLL(None, use_errno=True).prctl(option, *arguments) else 0
