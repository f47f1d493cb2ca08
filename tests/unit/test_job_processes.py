"""How a step tells which processes are its job's, where a site hides some of /proc."""

import os

import pytest

from jupyter_tb_hpc.portable.keeping import on_node, processes

WE = os.getpid()
TRAINER, STRAY, NEIGHBOUR, DAEMON = range(2**22 + 1, 2**22 + 5)
GROUP = "0::/system.slice/slurmstepd.scope/{}/step_{}/user/task_0\n"


@pytest.fixture
def node(monkeypatch):
    """By pid: name, parent, and control group. No process has the job's variables."""
    node = {
        1: ("systemd", 0, "0::/init.scope\n"),
        DAEMON: ("slurmstepd", 1, ""),
        WE: ("python", DAEMON, GROUP.format("s5K1KKYAYG5D00", 0)),
        TRAINER: ("julia", DAEMON, GROUP.format("s5K1KKYAYG5D00", "batch")),
        STRAY: ("ssh-agent", 1, GROUP.format("s5K1KKYAYG5D00", "batch")),
        NEIGHBOUR: ("python", DAEMON, GROUP.format("s5K1KKYAYG5E00", "batch")),
    }

    def proc_file(pid, file):
        if pid not in node:
            return b""
        name, parent, group = node[pid]
        status = f"Name:\t{name}\nState:\tS\nPPid:\t{parent}\n"
        return {"status": status, "cgroup": group}.get(file, "").encode()

    monkeypatch.setattr(processes, "proc_file", proc_file)
    monkeypatch.setattr(processes, "own_processes", lambda: list(node))
    return node


def awaited(node):
    return [pid for pid in node if on_node.belongs_to_job(pid, "7") and on_node.is_in_a_step(pid)]


@pytest.mark.parametrize("hidden", [[], [1, DAEMON]])
def test_the_job_is_found_with_no_number_in_its_group_and_under_hidepid(node, hidden):
    for pid in hidden:
        del node[pid]
    assert awaited(node) == [TRAINER] and not on_node.is_shut_off_from("7")


def test_in_a_namespace_it_waits_for_all_it_sees_or_knows_that_it_sees_nothing(node):
    node[DAEMON] = ("init", 1, "")
    assert awaited(node) == [TRAINER, STRAY] and not on_node.is_shut_off_from("7")
    del node[TRAINER], node[STRAY]
    assert on_node.is_shut_off_from("7")
