"""The site's options."""

import contextlib
import json
import os
import shutil

import psutil
import pytest
import websocket

from .support import envs
from .support.events import write_run
from .support.jupyter import PAGE_LOAD, Jupyter, Kernel, for_one_test
from .support.system import family, is_alive, need, need_program, script, wait_until
from .support.terminal import Terminal, real_program

LMOD = "/usr/share/lmod/lmod/libexec/lmod"
BAD_OPTIONS = {
    "max_boards": "many",
    "max_bords": 1,
    "start_timeout": -1,
    "default_args": ["oops"],
    "environments": {"good": {"setup": "true"}, "bad": {"pyton": "y"}},
    "default_environment": "gone",
}


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory):
    """A site with an environment of its own, and no limits."""
    site = {"torch": {"python": str(envs.users_own() / "bin/python"), "env": {"SITE": "1"}}}
    options = {"environments": site, "default_environment": "torch"}
    with Jupyter(tmp_path_factory.mktemp("jupyter"), options, env={"PYTHONPATH": "/j"}) as server:
        yield server


@pytest.fixture(scope="module")
def strict_server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("strict")
    options = {
        "max_boards": 2,
        "allowed_roots": [".", "$SCRATCH", "$UNSET"],
        "search_roots": [str(folder), "$PROJECT/runs"],
        "default_args": ["--window_title=site"],
        "count_as_activity": True,
        "prewarm": False,
        "route_terminal": False,
    }
    env = {"SCRATCH": folder / "allowed", "SHELL": "/bin/bash"}
    with Jupyter(folder, options, env=env) as server:
        yield server


@pytest.fixture
def strict(strict_server):
    yield from for_one_test(strict_server)


@pytest.fixture(scope="module")
def careless_server(tmp_path_factory):
    """A site with mistakes in most of its options. The others must still hold."""
    options = {**BAD_OPTIONS, "cull_inactive_timeout": 3, "route_magic": False}
    with Jupyter(tmp_path_factory.mktemp("careless"), options) as server:
        yield server


@pytest.fixture
def careless(careless_server):
    yield from for_one_test(careless_server)


def test_the_least_recently_viewed_board_makes_room(strict):
    viewed, unviewed = strict.open("a"), strict.open("b")
    viewed.runs()
    third = strict.open("c")
    third.runs()
    states = [board.model()["state"] for board in (viewed, unviewed, third)]
    assert states == ["running", "asleep", "running"]
    assert strict.ask("d").status_code == unviewed.get("data/runs").status_code == 429
    assert "max_boards" in unviewed.get(headers=PAGE_LOAD).text
    with Kernel(strict) as kernel:
        assert "max_boards" in kernel.run("%tensorboard --logdir d")
    assert len(strict.boards()) == 3


def test_an_idle_board_sleeps_and_a_request_wakes_it(careless, tmp_path):
    board = careless.open(write_run(tmp_path))
    pid = wait_until(lambda: board.model()["pid"])
    board.runs()
    wait_until(lambda: board.get("_hpc/status").json()["state"] == "asleep")
    wait_until(lambda: not is_alive(pid))
    assert board.runs() == ["."]


@pytest.mark.parametrize(("site", "counts"), [("jupyter", False), ("strict", True)])
def test_polling_counts_as_activity_only_if_the_site_says_so(request, site, counts):
    jupyter = request.getfixturevalue(site)
    board = jupyter.open("logs")

    def last_activity():
        return jupyter.client.get(jupyter.url + "api/status").json()["last_activity"]

    before = last_activity()
    for poll in (board.runs, jupyter.boards, lambda: board.get("_hpc/status")):
        poll()
        assert (last_activity() > before) == counts
    board.get("_hpc/status?active")
    assert last_activity() > before


def test_a_worker_over_the_memory_limit_fails(launch):
    board = launch({"memory_limit": 30 * 2**20}).open("logs")
    assert "over the limit of 30 MB" in board.until("failed")["error"]
    wait_until(lambda: len(family(board.jupyter.process.pid)) == 1)


def test_a_board_overrides_the_default_args(strict):
    assert strict.open("x").data("environment")["window_title"] == "site"
    assert strict.open("x", args=["--window_title=me"]).data("environment")["window_title"] == "me"


def test_allowed_roots_hold_against_dots_links_globs_and_flags(strict):
    top = strict.root.parent
    allowed, secret = top / "allowed", write_run(top / "allowed-not")
    write_run(allowed / "run")
    (allowed / "out").symlink_to(secret)
    (allowed / "file").mkdir()
    (allowed / "file/events.out.tfevents.1").symlink_to(secret / "events.out.tfevents.1")
    for path in (secret, allowed / "../allowed-not", allowed / "out", top / "allo*", "x-y://z"):
        assert strict.ask(path).status_code == 403
    for flag in ("--logdir", "--logdir_s", "--flagfile", "--db", "--grpc_data_provider"):
        assert flag in strict.refusal(allowed, args=[f"{flag}={secret}"])
    for board in (strict.open(allowed), strict.open(allowed / "*")):
        assert board.runs() == ["run"]
        assert "outside the site's allowed_roots" in board.warnings()
    with Kernel(strict) as kernel:
        assert "allowed_roots" in kernel.run(f"%tensorboard --logdir_spec a:{allowed},b:{secret}")
    assert "allowed-not" not in strict.api("GET", "logdirs").text
    assert "allowed-not" not in strict.api("GET", f"completions?path={top}/").text


def test_a_saved_board_obeys_a_newer_policy(jupyter, strict, tmp_path):
    saved = jupyter.open(write_run(tmp_path))
    shutil.copytree(jupyter.records, strict.records, dirs_exist_ok=True)
    assert "allowed_roots" in strict.client.get(f"{strict.url}tensorboard/{saved.id}/").text


def test_each_bad_option_gives_one_line_and_the_rest_works(careless):
    assert careless.open("logs").runs() == []
    for name in BAD_OPTIONS:
        assert careless.log().count(f"c.TensorBoardHPC.{name} is ignored") == 1
    assert "did you mean max_boards?" in careless.log() and "Traceback" not in careless.log()


def test_invalid_allowed_roots_allow_nothing(launch):
    assert "option is invalid" in launch({"allowed_roots": {"a": 1}}).refusal("logs")


def test_options_come_from_python_files_drop_ins_and_the_command_line(tmp_path):
    jupyter = Jupyter(tmp_path)
    jupyter.command = [word for word in jupyter.command if not str(word).startswith("--config")]
    jupyter.command += [f"--port={jupyter.port}", f"--ServerApp.base_url={jupyter.base_url}"]
    jupyter.command += ["--allow-root"]
    jupyter.env["JUPYTER_TOKEN"] = jupyter.token  # anybody can read a command line
    jupyter.command += ["--TensorBoardHPC.max_boards=1", "--TensorBoardHPC.prewarm=maybe"]
    drop_in = jupyter.home / ".jupyter/jupyter_server_config.d/site.json"
    drop_in.parent.mkdir(parents=True)
    drop_in.write_text(
        json.dumps({"TensorBoardHPC": {"environments": {"site": {"setup": "true"}}}})
    )
    code = "c.TensorBoardHPC.default_args.append('--window_title=py')"
    (jupyter.home / ".jupyter/jupyter_server_config.py").write_text(code)
    with jupyter:
        assert jupyter.open("a", environment="site").data("environment")["window_title"] == "py"
        assert jupyter.ask("b").status_code == 429
        assert jupyter.log().count("prewarm is ignored") == 1


@pytest.mark.parametrize(("site", "prewarm"), [("jupyter", True), ("strict", False)])
def test_a_spare_worker_waits_only_if_wanted(request, site, prewarm):
    jupyter = request.getfixturevalue(site)
    jupyter.api("POST", "prewarm")
    jupyter.api("POST", "prewarm")
    wait_until(lambda: len(family(jupyter.process.pid)) == 1 + prewarm)
    spares = [process.pid for process in family(jupyter.process.pid)[1:]]
    assert (jupyter.open("logs").until("running")["pid"] in spares) == prewarm
    wait_until(lambda: len(family(jupyter.process.pid)) == 2 + prewarm)


def test_route_magic_can_be_switched_off(careless):
    with Kernel(careless) as kernel:
        assert kernel.run("import os; [n for n in os.environ if 'TENSORBOARD' in n]") == "[]"


def test_route_terminal_can_be_switched_off(strict, tmp_path):
    with Terminal(strict) as terminal:
        terminal.run(f"PATH={real_program(tmp_path)}:$PATH")
        assert "real one got" in terminal.run("tensorboard --logdir logs")


def test_starts_and_stops_are_logged_and_emitted(jupyter):
    url = jupyter.url.replace("http", "ws") + f"api/events/subscribe?token={jupyter.token}"
    with contextlib.closing(websocket.create_connection(url, timeout=30)) as events:
        board = jupyter.open("logs")
        board.runs()
        board.act("stop")
        seen = [json.loads(events.recv()) for _ in range(3)]
    assert [(e["id"], e["action"]) for e in seen] == [
        (board.id, a) for a in ("starting", "running", "stopped")
    ]
    assert f"TensorBoard {board.id} stopped" in jupyter.log()


def test_one_bad_environment_costs_no_other(careless):
    listed = careless.api("GET", "environments").json()["environments"]
    assert [environment["name"] for environment in listed] == ["jupyter", "good"]
    assert "environments is ignored in part: The environment 'bad'" in careless.log()


def test_a_search_root_whose_variable_is_unset_is_named_unless_it_is_a_usual_one(jupyter, strict):
    (note,) = strict.api("GET", "logdirs").json()["notes"]
    assert note.split()[2] == "$PROJECT"
    assert jupyter.api("GET", "logdirs").json()["notes"] == []


def test_environments_are_the_sites_and_the_users_kernels(jupyter):
    jupyter.add_kernel("mine", envs.without_tensorboard() / "bin/python")
    listed = jupyter.api("GET", "environments").json()["environments"]
    assert [environment["name"] for environment in listed] == ["torch", "jupyter", "mine"]
    board = jupyter.open("logs")
    assert "pytorch_profiler" in board.data("plugins_listing")
    variables = psutil.Process(board.model()["pid"]).environ()
    assert variables["SITE"] == "1" and "PYTHONPATH" not in variables
    with Kernel(jupyter) as kernel:
        assert kernel.board("--logdir logs").id == board.id
    assert "pytorch_profiler" not in plugins_in(jupyter, "jupyter")


@pytest.fixture
def with_modules(launch, tmp_path):
    """Starts a server whose site has environments from Lmod, and from setup lines."""
    need(os.path.exists(LMOD) and need_program("tcsh"), "needs Lmod")
    module = tmp_path / "modules/torch/2.lua"
    module.parent.mkdir(parents=True)
    module.write_text(f'prepend_path("PATH", "{envs.users_own()}/bin")')
    python = f"{envs.users_own()}/bin/python"
    (module.parent / "function.lua").write_text(
        f"""set_shell_function("python3", '{python} "$@"', "")"""
    )
    (module.parent / "alias.lua").write_text(f'set_alias("python", "{python}")')
    site = {
        "module": {"modules": ["torch/2"]},
        "function": {"modules": ["torch/function"]},
        "alias": {"modules": ["torch/alias"]},
        "setup": {"setup": f"echo hello; read line; . {envs.users_own()}/bin/activate"},
        "typo": {"modules": ["trch; touch pwned"]},
        "broken": {"setup": "false"},
    }
    env = {"MODULEPATH": tmp_path / "modules", "SHELL": "/bin/tcsh"}
    return lambda **more: launch({"environments": site}, env=env, **more)


def plugins_in(jupyter, environment):
    return jupyter.open("logs", environment=environment).data("plugins_listing")


def error_in(jupyter, environment):
    return jupyter.open("logs", environment=environment).until("failed")["error"]


@pytest.mark.site
def test_modules_and_setup_lines(with_modules):
    jupyter = with_modules()
    for name in ("module", "function", "alias", "setup"):
        assert "pytorch_profiler" in plugins_in(jupyter, name)
    assert "module spider" in error_in(jupyter, "typo")
    assert "setup line failed" in error_in(jupyter, "broken")


@pytest.mark.site
def test_modules_load_though_jupyter_was_started_from_tcsh(with_modules):
    start = "source /usr/share/lmod/lmod/init/csh; exec $argv:q"
    jupyter = with_modules(prefix=["tcsh", "-f", "-c", start, "-b"])
    for name in ("module", "function"):
        assert "pytorch_profiler" in plugins_in(jupyter, name)
    assert "module spider" in error_in(jupyter, "typo")


def test_well_known_failures_get_their_remedy(jupyter, tmp_path):
    old_protobuf = envs.venv("old-protobuf", ["protobuf==4.25.*"]).glob("lib/*/site-packages")
    mismatched = f'PYTHONPATH={next(old_protobuf)} exec {envs.users_own()}/bin/python "$@"'
    remedies = {
        envs.without_tensorboard() / "bin/python": "pip install tensorboard",
        script(tmp_path / "python", mismatched): "pip install --upgrade tensorboard protobuf",
    }
    for python, remedy in remedies.items():
        assert remedy in error_in(jupyter, str(python))
