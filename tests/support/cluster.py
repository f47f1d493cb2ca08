"""A real Slurm: the nodes `login` and `cn2`, in namespaces that end with their processes.

Also stand-ins for its commands, for tests that only need some job to exist.
"""

import contextlib
import ctypes
import os
import select
import socket
import subprocess
import sys
import threading
from pathlib import Path

import psutil

from . import envs
from .jupyter import Jupyter
from .system import (
    as_user,
    end,
    free_port,
    need_program,
    need_root,
    public_directory,
    run,
    script,
    unix_user,
    wait_until,
    write_private,
)

ADDRESSES = {"login": "10.77.0.1", "cn2": "10.77.0.2"}
CLONE_NEWNET = 0x40000000
SLURM_CONF = """
ClusterName=test
SlurmctldHost=login
SlurmUser=root
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd-%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=200
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0,bf_interval=1
AuthInfo=socket={folder}/munge.socket,cred_expire=5
MpiDefault=none
MailProg=/bin/true
ReturnToService=2
TaskProlog={folder}/prolog
NodeName=login,cn2 CPUs=16 RealMemory=16000
PartitionName=all Nodes=ALL Default=YES
"""
ACCOUNTING_CONF = """
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=login
AccountingStoragePass={folder}/munge.socket
"""
SLURMDBD_CONF = """
AuthInfo=socket={folder}/munge.socket
DbdHost=login
SlurmUser=root
PidFile={folder}/slurmdbd.pid
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StorageUser=root
"""
PRIVATE_NODE = """
hostname {name}; ip link set lo up; mount --bind {folder}/hosts /etc/hosts
mount -t tmpfs tmpfs /lscratch; echo ready; exec sleep infinity
"""
SQUEUE = """
import os, re, sys
if "--Format=RestartCnt" in sys.argv: sys.exit(print(0))
if any(word.startswith("--Format") for word in sys.argv): sys.exit()
fields = {"i": "7", "A": "7", "U": str(os.getuid()), "T": sys.argv[1], "N": "cn[1-2]"}
fields |= {"L": "1:00:00", "S": "2024-01-01T00:00:00", "r": "None", "j": "train", "Z": os.getcwd()}
fields["B"] = "cn1"
(layout,) = [word.removeprefix("--format=") for word in sys.argv if word.startswith("--format=")]
print(re.sub("%(.)", lambda code: fields[code[1]], layout))
"""
SRUN = 'while [ "${1#-}" != "$1" ]; do shift; done; exec "$@"'


class Cluster:
    def __init__(self, folder, user, stack):
        self.folder, self.user, self._stack = folder, user, stack
        self.env = {"SLURM_CONF": str(folder / "slurm.conf"), "PATH": "/usr/sbin:/usr/bin:/bin"}
        self.env["OPENBLAS_NUM_THREADS"] = "1"  # or a third of a training's start goes on threads
        self._nodes = {}

    def start(self, has_accounts=False):
        folder = self.folder
        os.makedirs("/lscratch", exist_ok=True)
        hosts = {"localhost": "127.0.0.1", **ADDRESSES}
        (folder / "hosts").write_text("".join(f"{ip} {name}\n" for name, ip in hosts.items()))
        conf = SLURM_CONF + ACCOUNTING_CONF * has_accounts
        (folder / "slurm.conf").write_text(conf.format(folder=folder))
        script(folder / "prolog", "echo print Welcome to the cluster")
        for name in ADDRESSES:
            setup = PRIVATE_NODE.format(name=name, folder=folder)
            command = ["unshare", "--net", "--uts", "--mount", "sh", "-ec", setup]
            node = subprocess.Popen(command, env=self.env, stdout=subprocess.PIPE)
            self._stack.callback(self._end_node, node)
            assert node.stdout.readline() == b"ready\n"
            self._nodes[name] = node.pid
        peer = ["peer", "name", "eth0", "netns", self._nodes["cn2"]]
        self.as_root("ip", "link", "add", "eth0", "type", "veth", *peer)
        for name, address in ADDRESSES.items():
            self.as_root(
                "sh", "-ec", f"ip addr add {address}/24 dev eth0; ip link set eth0 up", node=name
            )
        (folder / "munge.key").write_bytes(os.urandom(128))
        (folder / "munge.key").chmod(0o600)
        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed", "log")]
        self._daemon("login", "munged", "-Ff", f"--socket={folder}/munge.socket", *files)
        wait_until((folder / "munge.socket").exists)
        if has_accounts:
            self._start_accounts()
        self.start_controller()
        for name in ADDRESSES:
            self._daemon(name, "slurmd", "-D", "-N", name)
        wait_until(lambda: self.slurm("sinfo", "-h", "-o", "%D %t") == "2 idle", 60)

    def _start_accounts(self):
        """MariaDB and slurmdbd, which only the login node's own network can reach."""
        data = self.folder / "database"
        data.mkdir(mode=0o700)
        options = [
            "--no-defaults",
            "--user=root",
            "--skip-grant-tables",
            "--bind-address=127.0.0.1",
        ]
        options += [f"--datadir={data}", f"--socket={data}/socket", "--innodb-log-file-size=4M"]
        self._daemon("login", "mariadbd", *options, "--innodb-flush-log-at-trx-commit=0")
        wait_until((data / "socket").exists)
        write_private(self.folder / "slurmdbd.conf", SLURMDBD_CONF.format(folder=self.folder))
        self._daemon("login", "slurmdbd", "-D")
        ask = [*self.on("login"), "sacctmgr", "-n", "list", "cluster"]
        wait_until(lambda: not subprocess.run(ask, env=self.env, capture_output=True).returncode)

    def _end_node(self, holder):
        """Slurm's steps detach from their parents, so find them by the namespace that we made."""
        namespace = os.readlink(f"/proc/{holder.pid}/ns/net")
        assert namespace != os.readlink("/proc/self/ns/net")
        for process in psutil.process_iter():
            with contextlib.suppress(OSError, psutil.Error):
                if os.readlink(f"/proc/{process.pid}/ns/net") == namespace:
                    process.kill()
        holder.wait()

    def _daemon(self, node, *command):
        with open(self.folder / f"{node}-{command[0]}.log", "a") as log:
            process = subprocess.Popen(
                [*self.on(node), *command], env=self.env, stdout=log, stderr=log
            )
        self._stack.callback(end, process)
        return process

    def start_controller(self):
        self.controller = self._daemon("login", "slurmctld", "-D")
        ping = [*self.on("login"), "scontrol", "ping"]
        wait_until(lambda: b"UP" in subprocess.run(ping, env=self.env, capture_output=True).stdout)

    def on(self, node):
        return ["nsenter", f"--target={self._nodes[node]}", "--net", "--uts", "--mount", "--wd=."]

    def as_root(self, *command, node="login"):
        return run(*self.on(node), *command, env=self.env, cwd="/").strip()

    def slurm(self, *command):
        return self.as_root(*as_user(self.user), *command)

    def submit(self, *options, state="RUNNING"):
        where = [f"--chdir={self.user.pw_dir}", "--output=/dev/null", "--nodelist=cn2"]
        job = self.slurm("sbatch", "--parsable", *where, "--wrap=sleep 900", *options)
        wait_until(lambda: self.state(job) == state)
        return job

    def state(self, job):
        return self.slurm("squeue", "-h", "-t", "all", "-o", "%T", "-j", job).split()[0]

    def steps(self):
        return self.slurm("squeue", "-hs", "-o", "%j").split().count("tensorboard")

    def cancel_all(self):
        self.as_root("scancel", "--partition=all")
        wait_until(lambda: not self.as_root("squeue", "-h"), 60)

    def path_on(self, node, path):
        """How this process reaches a file that only that node has."""
        return Path(f"/proc/{self._nodes[node]}/root") / path.lstrip("/")

    def forwarded_port(self):
        """A loopback port here that leads to the same port on the login node's loopback."""
        listener = self._stack.enter_context(socket.create_server(("127.0.0.1", free_port())))
        self._stack.callback(listener.shutdown, socket.SHUT_RDWR)
        threading.Thread(target=self._forward, args=[listener], daemon=True).start()
        return listener.getsockname()[1]

    def _forward(self, listener):
        with open(f"/proc/{self._nodes['login']}/ns/net") as namespace:
            assert ctypes.CDLL(None).setns(namespace.fileno(), CLONE_NEWNET) == 0
        with contextlib.suppress(OSError):
            while True:  # the new threads inherit this one's namespace
                arguments = [listener.accept()[0], listener.getsockname()]
                threading.Thread(target=relay, args=arguments, daemon=True).start()

    def jupyter(self, options=None, env=None):
        return Jupyter(
            self.folder / "jupyter",
            {"slurm": True, "job_scratch": "/lscratch/$SLURM_JOB_ID", **(options or {})},
            env={"SLURM_CONF": self.env["SLURM_CONF"], **(env or {})},
            python=envs.site() / "bin/python",
            prefix=self.on("login"),
            user=self.user,
            port=self.forwarded_port(),
        )


def relay(near, address):
    with contextlib.suppress(OSError), near, socket.create_connection(address) as far:
        for side in (near, far):
            side.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while True:
            for side in select.select([near, far], [], [])[0]:
                if not (data := side.recv(2**18)):
                    return
                (far if side is near else near).sendall(data)


@contextlib.contextmanager
def slurm_cluster(has_accounts=False):
    need_root()
    for program in (
        "slurmctld",
        "slurmd",
        "munged",
        "ip",
        *["mariadbd", "slurmdbd"] * has_accounts,
    ):
        need_program(program)
    with public_directory() as folder, unix_user(folder) as user, contextlib.ExitStack() as stack:
        cluster = Cluster(folder, user, stack)
        cluster.start(has_accounts)
        yield cluster


def stand_in_slurm(folder, state="RUNNING"):
    """One job, number 7, whose steps run right here. Returns variables for Jupyter."""
    answer = f"exec '{sys.executable}' -c '{SQUEUE}' {state} \"$@\""
    script(folder / "squeue", f"cd '{folder}'; {answer}")  # which is then the job's folder
    script(folder / "srun", SRUN)
    script(folder / "sacct", "exit 1")  # or a real one further down the PATH would be asked
    return {"PATH": f"{folder}:{envs.BIN}:/usr/bin:/bin"}
