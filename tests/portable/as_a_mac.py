"""Makes this Python, on Linux, look like a Mac's to the harness. `__main__.py` has it imported at start-up.

Our own code sees `sys.platform` as "darwin", cannot read `/proc`, and finds none of the calls that only Linux has. The
Mac's own calls are translated, by the layouts in its headers. Libraries and the tests still see Linux, since psutil
works through `/proc` here.
"""

import _socket
import ctypes
import errno
import fcntl
import os
import select
import socket
import struct
import sys
from types import ModuleType

import psutil

_OUR_CODE = ("/interlinked_harness/", "/interlinked_workers/")
_ONLY_ON_LINUX = {
    os: """O_PATH O_TMPFILE O_NOATIME O_DIRECT copy_file_range eventfd fdatasync getresuid getxattr listxattr
        memfd_create pidfd_open pipe2 posix_fadvise posix_fallocate removexattr sched_getaffinity sched_setaffinity
        setxattr splice""",
    select: "epoll POLLRDHUP",
    socket: "SO_PEERCRED SO_PASSCRED SOCK_CLOEXEC SOCK_NONBLOCK",
}
_MAC_FLOCK, _LINUX_FLOCK = struct.Struct("qqihh"), struct.Struct("hhqqi4x")
_SOL_LOCAL, _LOCAL_PEERCRED, _LOCAL_PEERPID = 0, 1, 2
_SO_PEERCRED = socket.SO_PEERCRED
_PR_SET_NO_NEW_PRIVS, _PR_SET_SECCOMP, _SECCOMP_MODE_FILTER = 38, 22, 2
_LANDLOCK_CALLS = (444, 445, 446)  # the same on every architecture


def _is_ours(frame):
    return any(folder in frame.f_code.co_filename for folder in _OUR_CODE)


class _System(ModuleType):
    @property
    def platform(self):
        return "darwin" if _is_ours(sys._getframe(1)) else vars(self)["platform"]

    @platform.setter
    def platform(self, name):
        vars(self)["platform"] = name


def _hide_proc(event, arguments):
    if event not in ("open", "os.listdir", "os.scandir") or not str(arguments[0]).startswith("/proc/"):
        return
    frame = sys._getframe(1)
    while frame and "/psutil/" not in frame.f_code.co_filename:
        if _is_ours(frame):
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), arguments[0])
        frame = frame.f_back


def _fcntl(file, command, argument=0, real=fcntl.fcntl):
    if command != fcntl.F_GETLK:
        return real(file, command, argument)
    start, length, pid, kind, whence = _MAC_FLOCK.unpack(argument)
    answer = real(file, command, _LINUX_FLOCK.pack(kind, whence, start, length, pid))
    kind, whence, start, length, pid = _LINUX_FLOCK.unpack(answer)
    return _MAC_FLOCK.pack(start, length, pid, kind, whence)


def _getsockopt(peer, level, option, *size):
    if peer.family != socket.AF_UNIX or level != _SOL_LOCAL:
        return _socket.socket.getsockopt(peer, level, option, *size)
    pid, uid, gid = struct.unpack("iII", _socket.socket.getsockopt(peer, socket.SOL_SOCKET, _SO_PEERCRED, 12))
    if option == _LOCAL_PEERPID:
        return struct.pack("i", pid) if size else pid
    assert option == _LOCAL_PEERCRED
    return struct.pack("IIh16I", 0, uid, 1, gid, *[0] * 15)  # struct xucred


def _forbid_landlock():
    """The kernel does this one, since the program that asks for Landlock starts without `site`, and so without us."""
    load_call_number, jump_if_equal, give = 0x20, 0x15, 0x06
    allow, no_such_call = 0x7FFF0000, 0x50000 | errno.ENOSYS
    steps = [(load_call_number, 0, 0, 0)]
    for number in _LANDLOCK_CALLS:
        steps += [(jump_if_equal, 0, 1, number), (give, 0, 0, no_such_call)]
    steps.append((give, 0, 0, allow))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    libc = ctypes.CDLL(None, use_errno=True)
    libc.prctl(_PR_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    if libc.prctl(_PR_SET_SECCOMP, ctypes.c_ulong(_SECCOMP_MODE_FILTER), program) != 0:
        raise OSError(ctypes.get_errno(), "Landlock could not be made unavailable")


def _pids(real=psutil.pids):
    return [0, *real()]


for module, names in _ONLY_ON_LINUX.items():
    for name in names.split():
        vars(module).pop(name, None)
sys.modules["inotify_simple"] = None
sys.modules["sys"].__class__ = _System
sys.addaudithook(_hide_proc)
fcntl.fcntl, socket.socket.getsockopt, psutil.pids = _fcntl, _getsockopt, _pids
ctypes.CDLL.clonefile = staticmethod(lambda source, target, flags: -1)  # as on a volume that is not APFS
_forbid_landlock()
