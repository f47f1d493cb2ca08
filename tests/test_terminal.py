"""`tensorboard`, typed in the terminals that Jupyter starts."""

import os
import re
import sys
import tempfile

import pytest
from playwright.sync_api import expect

from .support import docs, envs
from .support.browser import expect_chart
from .support.events import write_run
from .support.jupyter import PLAIN_PATH, Board, Jupyter
from .support.plugin import install_probe
from .support.pool import disable_unused_extensions
from .support.system import family, need_program, run, script, wait_until
from .support.terminal import Terminal, real_program, reset_path_at_login

LMOD = "/usr/share/lmod/lmod/init/bash"


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory):
    env = {"SHELL": "/bin/bash", "PATH": PLAIN_PATH}
    with Jupyter(tmp_path_factory.mktemp("jupyter"), env=env) as server:
        reset_path_at_login(server.home, "bash", PLAIN_PATH)
        write_run(server.root / "logs")
        disable_unused_extensions(server)
        yield server


def ports_of(jupyter):
    connections = [c for p in family(jupyter.process.pid) for c in p.net_connections("inet")]
    return {c.laddr.port for c in connections if c.status == "LISTEN"}


def test_a_site_guides_command_opens_a_private_board_until_ctrl_c(jupyter):
    dotfiles = set(jupyter.home.glob(".*"))
    with Terminal(jupyter) as terminal:
        arguments = docs.block("docs/use.md", "$ tensorboard").removeprefix("$ tensorboard ")
        shown, board_id = terminal.board(f"{arguments} --port 6123")
        board = jupyter.board(board_id)
        assert board.url in shown and "`command tensorboard`" in shown
        assert board.id == jupyter.open("logs").id and board.runs() == ["."]
        assert jupyter.client.get(f"{jupyter.url}proxy/6123/data/runs").json() == ["."]
        assert ports_of(jupyter) == {jupyter.port}
        terminal.interrupt()
        assert board.model()["state"] == "stopped"

        terminal.board(docs.inline("docs/site-page.md", "tensorboard").removeprefix("tensorboard"))
        board.act("stop")
        terminal.until("The board was stopped.")
        board.act("restart")
        terminal.board("--logdir logs")
        assert "stays open" in terminal.interrupt() and board.model()["state"] == "running"
        assert "unrecognized arguments" in terminal.run("tensorboard --logdir logs --nonsense")
        assert set(jupyter.home.glob(".*")) - dotfiles <= {jupyter.home / ".local"}


def test_ctrl_c_during_a_slow_start_and_kill_in_the_background_stop_the_board(jupyter, tmp_path):
    # It answers questions about itself at once, but starts no worker until it is told to.
    wait = f'until [ "$1" = -c -o -e {tmp_path}/go ]; do sleep 0.1; done'
    slow = script(tmp_path / "bin/python", f'{wait}; exec {sys.executable} "$@"')
    script(tmp_path / "bin/tensorboard", f"exec {slow} -m tensorboard.main --help")
    with Terminal(jupyter) as terminal:
        terminal.run(f"PATH={slow.parent}:$PATH")
        terminal.type("tensorboard --logdir logs\n")
        board = Board(jupyter, wait_until(jupyter.boards)[0])
        assert board.model()["environment"] == str(slow)
        terminal.interrupt()
        board.until("stopped")
        (tmp_path / "go").touch()
        terminal.board("--logdir logs &")
        terminal.run("kill %1")
        board.until("stopped")


def test_scripts_jobs_and_one_off_flags_get_the_real_program(jupyter, tmp_path):
    with Terminal(jupyter) as terminal:
        terminal.run(f"PATH={real_program(tmp_path)}:$PATH")
        by_hand = docs.inline("docs/use.md", "command tensorboard")
        for line in ("bash -c 'tensorboard {}'", "sh -c 'tensorboard {}'", by_hand + " {}"):
            assert "real one got --logdir logs" in terminal.run(line.format("--logdir logs"))
        for flags in ("--help", "--inspect --logdir logs", "--insp --logdir logs"):
            assert f"real one got {flags}" in terminal.run(f"tensorboard {flags}")
    assert jupyter.boards() == []


def assert_our_commands_work(terminal):
    """In a terminal whose login files have taken Jupyter's folder off PATH."""
    assert "usage: tensorboard" in terminal.succeed("tensorboard --help")
    refusal = terminal.run("tensorboard logs")
    assert "is not a flag" in refusal and "its port is open to other users" in refusal
    assert "usage: tensorboard" in terminal.succeed(f"{docs.offered(refusal)} --help")
    assert '"boards"' in terminal.succeed("jupyter tb-hpc list --json")
    assert '"boards"' in terminal.succeed("sh -c 'exec jupyter tb-hpc list --json'")


def test_our_commands_work_though_login_resets_path_and_they_displace_nothing(jupyter):
    with Terminal(jupyter) as terminal:
        assert f"is {PLAIN_PATH}:{envs.BIN}\n" in terminal.run("echo is $PATH")
        assert "is file" in terminal.run("echo is $(type -t jupyter)")
        assert_our_commands_work(terminal)
        terminal.run("""PROMPT_COMMAND+='; echo "status was $?"'""")
        terminal.type("(exit 7)\n")
        terminal.until("status was 7")


def test_they_work_though_a_dotfile_replaces_prompt_command(jupyter):
    with open(jupyter.home / ".bash_profile", "a") as profile:
        profile.write("PROMPT_COMMAND='history -a'\n")
    with Terminal(jupyter) as terminal:
        reset_path_at_login(jupyter.home, "bash", PLAIN_PATH)  # for the next tests
        assert_our_commands_work(terminal)


def test_it_survives_an_activation_and_uses_that_environments_plugins(jupyter):
    with Terminal(jupyter) as terminal:
        terminal.run(f". {envs.users_own()}/bin/activate")
        board = jupyter.board(terminal.board("--logdir logs")[1])
        assert "pytorch_profiler" in board.data("plugins_listing")


def test_relative_search_paths_start_at_the_shells_directory(jupyter, tmp_path):
    install_probe(tmp_path / "plugins")
    (tmp_path / "env").symlink_to(envs.users_own())
    with Terminal(jupyter) as terminal:
        terminal.run(f"cd {tmp_path}/plugins; export PYTHONPATH=. PATH=../env/bin:$PATH")
        board = jupyter.board(terminal.board(f"--logdir {jupyter.root}/logs")[1])
        assert {"probe", "pytorch_profiler"} <= board.data("plugins_listing").keys()


@pytest.mark.site
def test_it_survives_conda_activate_and_module_load(jupyter, tmp_path):
    plugins = install_probe(tmp_path / "the plugins")
    paths = f'prepend_path("PATH", "{envs.BIN}")\nprepend_path("PYTHONPATH", "{plugins}")'
    (tmp_path / "probe.lua").write_text(paths)
    with Terminal(jupyter) as terminal:
        terminal.run(f". {LMOD}; module use {tmp_path}; module load probe")
        board = jupyter.board(terminal.board("--logdir logs")[1])
        terminal.interrupt()
        board.act("restart")  # as tomorrow, with no shell to ask
        assert "probe" in board.data("plugins_listing")
        assert jupyter.open("logs", environment=board.model()["environment"]).id == board.id

        hook = f'eval "$({need_program("micromamba")} shell hook -s bash)"'
        terminal.run(f"module unload probe; {hook}; micromamba activate {envs.oldest()}")
        board = jupyter.board(terminal.board("--logdir logs")[1])
        assert board.data("environment")["version"].startswith("2.14")


@pytest.fixture(scope="module")
def with_shell(request, tmp_path_factory):
    """A server whose terminals run the shell that the parameter names."""
    env = {"SHELL": need_program(request.param), "PATH": PLAIN_PATH}
    # A place for sockets that is short enough, and that a shell must be given in quotes.
    with tempfile.TemporaryDirectory(prefix="tb sockets ", dir="/tmp") as sockets:
        env["JUPYTER_TB_HPC_RUNTIME_DIR"] = sockets
        with Jupyter(tmp_path_factory.mktemp(request.param), env=env) as server:
            assert os.listdir(sockets)
            yield server


@pytest.mark.site
@pytest.mark.parametrize("with_shell", ["tcsh", "zsh"], indirect=True)
def test_other_shells(with_shell, tmp_path):
    jupyter, shell = with_shell, os.path.basename(with_shell.env["SHELL"])
    (jupyter.home / ".zshenv").write_text("export MINE=kept")
    (jupyter.home / ".tcshrc").write_text("setenv MINE kept\n")
    reset_path_at_login(jupyter.home, shell, PLAIN_PATH)
    with Terminal(jupyter) as terminal:
        assert "mine=kept" in terminal.run("echo mine=$MINE")
        assert_our_commands_work(terminal)
    reset_path_at_login(jupyter.home, shell, f"{real_program(tmp_path)}:{PLAIN_PATH}")
    with Terminal(jupyter) as terminal:
        in_script = terminal.run(f"{shell} -c 'tensorboard --nonsense'")
        assert "real one got --nonsense" in in_script
        assert jupyter.board(terminal.board("--logdir logs")[1]).runs() == []
        assert ports_of(jupyter) == {jupyter.port}


@pytest.mark.site
@pytest.mark.parametrize("with_shell", ["tcsh"], indirect=True)
def test_a_bash_that_takes_over_from_tcsh_is_not_troubled_by_our_first_line(with_shell):
    (with_shell.home / ".login").write_text("exec bash\n")
    with Terminal(with_shell) as terminal:
        (source,) = re.findall(r"\d  (source .*tcshrc'?)", terminal.run("history"))
        assert "error" not in terminal.succeed(source)


def test_the_tab_opens_in_the_window_that_has_the_terminal(jupyter, lab):
    other = lab.log_in(jupyter).context.new_page()
    other.goto(f"{jupyter.url}lab/workspaces/other")
    expect(other.locator(".jp-LauncherCard", has_text="TensorBoard")).to_be_visible()
    lab.page.bring_to_front()
    lab.enter(jupyter).page.locator(".jp-LauncherCard", has_text="Terminal").click()
    lab.wait_until(lambda: any(p.name() == "bash" for p in family(jupyter.process.pid)))
    lab.page.locator(".xterm-screen").click()
    lab.page.keyboard.type("tensorboard --logdir logs\n")
    expect_chart(lab.board)
    assert other.locator(".tbhpc-tab").count() == 0
    other.close()
    lab.page.locator("#jp-main-dock-panel .lm-TabBar-tab").first.click()
    lab.picture("terminal")

    command = [envs.BIN / "jupyter-tb-hpc", "open", write_run(jupyter.root / "second")]
    run(*command, "--server", jupyter.process.pid, env=jupyter.env)
    expect(lab.page.locator(".lm-TabBar-tab.jp-mod-current")).to_contain_text("second")
