"""Waiting, processes, Unix users, and what a test needs from the machine."""

import contextlib
import fcntl
import itertools
import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import psutil
import pytest

REPOSITORY = Path(__file__).parents[2]
IS_ROOT = os.geteuid() == 0
# Outside the checkout and root's home, so that the tests' other Unix users can read it.
CACHE = Path(os.environ.get("TB_HPC_TEST_CACHE") or f"/var/tmp/tb-hpc-tests-{os.geteuid()}")
SITE = os.environ.get("TB_HPC_SITE") == "1"
# Any other program that a test asks for counts as a site's.
EVERYDAY_PROGRAMS = {"micromamba", "openssl", "strace"}
# Below those that Linux hands out, and apart from those of the other processes that run tests.
# Otherwise a port could be taken in the seconds that a server needs to start.
OWN_PORTS = itertools.count(11000 + os.getpid() % 100 * 200)
SHORTEST_PAUSE = 0.03
LONGEST_PAUSE = 0.5
PROMISED_SECONDS = 10  # the longest that a worker which hangs may hold up a request

in_unmarked_test = False  # conftest.py sets this before each test


def need(condition, reason):
    """Skip without something that the machine may lack. In CI, nothing may be lacking."""
    if not condition:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return condition


def need_site():
    """The gate before all that could change the machine, for tests and benchmarks alike."""
    if in_unmarked_test:
        pytest.fail("this test needs the mark `site`")
    if not SITE:
        pytest.skip("needs SITE=1")


def need_root():
    need_site()
    need(IS_ROOT, "needs root, for Unix users, mounts or namespaces")


def need_program(name):
    if name not in EVERYDAY_PROGRAMS:
        need_site()
    return need(shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin"), f"needs {name}")


def wait_until(probe, timeout=30, interval=None, sleep=time.sleep):
    """The probe's first true result.

    With no `interval` it looks ever more rarely, since each look takes CPU time from the very
    process that is awaited.
    """
    began = time.monotonic()
    while not (result := probe()):
        waited = time.monotonic() - began
        assert waited < timeout, f"still {result!r} after {timeout} s"
        sleep(interval or min(SHORTEST_PAUSE + waited / 8, LONGEST_PAUSE))
    return result


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, f"{command}\n{result.stdout}\n{result.stderr}"
    return result.stdout


def free_port(*preferred):
    for port in itertools.chain(preferred, OWN_PORTS):
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


@contextlib.contextmanager
def suspended(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGCONT)


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def family(pid):
    process = psutil.Process(pid)
    return [process, *process.children(recursive=True)]


def end(process):
    """End a process that we started, with its children."""
    members = []
    with contextlib.suppress(psutil.Error):
        members = family(process.pid)
    process.terminate()
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(15)
    for member in members:
        with contextlib.suppress(psutil.Error):
            member.kill()
    process.wait()


@contextlib.contextmanager
def started(*command, **options):
    process = subprocess.Popen(list(map(str, command)), stdin=subprocess.DEVNULL, **options)
    try:
        yield process
    finally:
        end(process)


@contextlib.contextmanager
def locked(name):
    CACHE.mkdir(mode=0o755, exist_ok=True)
    assert CACHE.stat().st_uid == os.geteuid(), f"{CACHE} is somebody else's"
    with open(CACHE / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@contextlib.contextmanager
def public_directory():
    with tempfile.TemporaryDirectory(prefix="tb-", dir="/var/tmp") as path:
        os.chmod(path, 0o755)
        yield Path(path)


@contextlib.contextmanager
def unix_user(homes, shell="/bin/bash"):
    need_root()
    name = f"tb{secrets.token_hex(3)}"
    # Never a uid of an earlier test, whose files may still lie in /tmp.
    uid = 20000 + secrets.randbelow(30000)
    with locked("users"):
        run(need_program("useradd"), "-m", "-l", "-u", uid, "-d", homes / name, "-s", shell, name)
    try:
        yield pwd.getpwnam(name)
    finally:
        with locked("users"):
            run(need_program("userdel"), "--force", name)


def as_user(user):
    return ["setpriv", f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--clear-groups"]


def write_private(path, text, user=None):
    """For a file that holds a token: whoever reads one can run code as the server's user."""
    path.touch(mode=0o600)
    path.write_text(text)
    if user:
        os.chown(path, user.pw_uid, user.pw_gid)


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def without_slurm(folder):
    """A folder for the front of PATH, with which Slurm's commands find no cluster."""
    script(
        folder / "no-slurm/squeue", "echo Could not establish a configuration source >&2; exit 1"
    )
    return folder / "no-slurm"
