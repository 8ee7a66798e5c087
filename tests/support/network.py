"""Cuts a test off from every network but loopback, where the system allows it."""

import ctypes
import os
import socket
import struct
import sys
from contextlib import contextmanager

CLONE_NEWNET = 0x40000000
SIOCSIFFLAGS, IFF_UP = 0x8914, 0x1


@contextmanager
def loopback_only():
    """Moves this thread, and the threads and processes it starts, into a new network namespace. Needs root on Linux."""
    if sys.platform != "linux":
        yield
        return
    import fcntl

    libc = ctypes.CDLL(None, use_errno=True)
    outside = os.open("/proc/thread-self/ns/net", os.O_RDONLY)
    isolated = libc.unshare(CLONE_NEWNET) == 0
    try:
        if isolated:
            with socket.socket() as control:
                fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
        yield
    finally:
        if isolated:
            libc.setns(outside, CLONE_NEWNET)
        os.close(outside)
