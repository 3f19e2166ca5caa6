"""The command that starts a supervisor under bubblewrap: what it may see, and what it may not call."""

import platform
import secrets
import struct
import sys
import sysconfig
from pathlib import Path

from votary.verifiers.sandbox import inside

ENVIRONMENT = {
    "PATH": "/usr/bin:/bin",
    "LANG": "C.UTF-8",
    "PYTHONHASHSEED": "0",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}
SUPERVISOR = Path(inside.__file__).parent
PACKAGES = sorted({sysconfig.get_path("purelib"), sysconfig.get_path("platlib")})

# Not all of /usr: containers keep the application in /usr/src.
_SYSTEM = ("/bin", "/lib", "/lib64", "/usr/bin", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/usr/share/zoneinfo")
_LOADER = ("/etc/ld.so.cache", "/etc/alternatives", "/nix/store")
_DEVICES = ("/dev/null", "/dev/zero", "/dev/urandom")

# The calls whose memory no limit counts or that outlive a process, and those that reach deep into the kernel:
# shmget, semget, msgget, mq_open, memfd_create, add_key, request_key, keyctl, unshare, mount, ptrace, bpf.
_REFUSED_CALLS = {
    "x86_64": (0xC000003E, (29, 64, 68, 240, 319, 248, 249, 250, 272, 165, 101, 321)),
    "aarch64": (0xC00000B7, (194, 190, 186, 180, 279, 217, 218, 219, 97, 40, 117, 280)),
}
_NEWER_CALLS = (425, 430, 447)  # io_uring_setup, fsopen and memfd_secret have one number everywhere.


def supervisor_command(user: int, packages: list[str]) -> list[str]:
    return [str(Path(sys.executable).resolve()), "-S", "-s", "-B", "-m", SUPERVISOR.name, str(user), *packages]


def bubblewrap_command(bwrap: str, *, as_root: bool, filter_descriptor: int) -> list[str]:
    """The kernel never limits root's processes, so `as_root` has the supervisor become a user that owns nothing."""
    user = 40_000 + secrets.randbelow(20_000) if as_root else 0
    libraries = {Path(base, name) for base in (sys.base_prefix, sys.base_exec_prefix) for name in ("lib", "lib64")}
    python = [Path(sys.executable).resolve(), *sorted(libraries)]
    packages = {f"/packages/{number}": path for number, path in enumerate(PACKAGES)}
    visible = {str(path): str(path) for path in (*_SYSTEM, *_LOADER, *python)}
    visible |= {**packages, f"/votary/{SUPERVISOR.name}": str(SUPERVISOR)}
    # Left to bubblewrap, the folders on the way would be closed to all but root.
    folders = sorted({str(parent) for target in (*visible, *_DEVICES) for parent in Path(target).parents[:-1]})

    options = [
        ["--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"],
        ["--as-pid-1", "--die-with-parent", "--new-session", "--cap-drop", "ALL"],
        ["--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"] if as_root else ["--unshare-user"],
        ["--perms", "1777", "--size", str(inside.SCRATCH_BYTES), "--tmpfs", "/tmp", "--chdir", "/tmp"],
        *(["--dir", folder] for folder in folders),
        *(["--ro-bind-try", source, target] for target, source in visible.items()),
        *(["--dev-bind", device, device] for device in _DEVICES),
        ["--symlink", "/tmp", "/dev/shm", "--remount-ro", "/", "--seccomp", str(filter_descriptor)],
        ["--setenv", "HOME", "/tmp", "--setenv", "PYTHONPATH", "/votary"],
        # With no /proc, the loader cannot find libraries that are named relative to the interpreter.
        ["--setenv", "LD_LIBRARY_PATH", str(Path(sys.base_prefix, "lib"))],
    ]
    return [bwrap, *(word for option in options for word in option), "--", *supervisor_command(user, list(packages))]


def call_filter() -> bytes:
    """A seccomp program under which the refused calls fail with EPERM."""
    load, if_equal, if_at_least, give, allow, refuse = 0x20, 0x15, 0x35, 0x06, 0x7FFF0000, 0x00050001
    program = [(give, 0, 0, allow)]
    if known := _REFUSED_CALLS.get(platform.machine()):
        architecture, calls = known
        refusal = (give, 0, 0, refuse)
        # Another architecture's calls, x32's among them, go by other numbers.
        checks = [(load, 0, 0, 4), (if_equal, 1, 0, architecture), refusal]
        checks += [(load, 0, 0, 0), (if_at_least, 0, 1, 0x40000000), refusal]
        checks += [step for call in (*calls, *_NEWER_CALLS) for step in ((if_equal, 0, 1, call), refusal)]
        program = checks + program
    return b"".join(struct.pack("HBBI", *step) for step in program)
