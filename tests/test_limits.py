"""The site's options."""

import contextlib
import json
import os

import psutil
import pytest
import websocket

from .support import envs
from .support.events import write_run
from .support.jupyter import PAGE_LOAD, Jupyter, Kernel
from .support.system import family, is_alive, need, need_program, script, wait_until

LMOD = "/usr/share/lmod/lmod/libexec/lmod"


def test_the_least_recently_viewed_board_makes_room(launch):
    jupyter = launch({"max_boards": 2})
    viewed, unviewed = jupyter.open("a"), jupyter.open("b")
    viewed.runs()
    third = jupyter.open("c")
    third.runs()
    assert [b.model()["state"] for b in (viewed, unviewed, third)] == [
        "running",
        "asleep",
        "running",
    ]
    assert jupyter.ask("d").status_code == unviewed.get("data/runs").status_code == 429
    assert "max_boards" in unviewed.get(headers=PAGE_LOAD).text
    with Kernel(jupyter) as kernel:
        assert "max_boards" in kernel.run("%tensorboard --logdir d")
    assert len(jupyter.boards()) == 3


def test_an_idle_board_sleeps_and_a_request_wakes_it(launch, tmp_path):
    board = launch({"cull_inactive_timeout": 3}).open(write_run(tmp_path / "logs"))
    board.runs()
    pid = board.model()["pid"]
    wait_until(lambda: board.get("_hpc/status").json()["state"] == "asleep")
    wait_until(lambda: not is_alive(pid))
    assert board.runs() == ["."]


@pytest.mark.parametrize("counts", [False, True])
def test_polling_counts_as_activity_only_if_the_site_says_so(launch, counts):
    jupyter = launch({"count_as_activity": counts})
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


def test_a_board_overrides_the_default_args(launch):
    jupyter = launch({"default_args": ["--window_title=site"]})
    assert jupyter.open("x").data("environment")["window_title"] == "site"
    assert jupyter.open("x", args=["--window_title=me"]).data("environment")["window_title"] == "me"


def test_allowed_roots_hold_against_dots_links_globs_and_flags(launch, tmp_path):
    allowed, secret = tmp_path / "allowed", write_run(tmp_path / "allowed-not")
    write_run(allowed / "run")
    (allowed / "out").symlink_to(secret)
    (allowed / "file").mkdir()
    (allowed / "file/events.out.tfevents.1").symlink_to(secret / "events.out.tfevents.1")
    options = {"allowed_roots": ["$SCRATCH", "$UNSET"], "search_roots": [str(tmp_path)]}
    jupyter = launch(options, env={"SCRATCH": allowed})
    for path in (
        secret,
        allowed / "../allowed-not",
        allowed / "out",
        tmp_path / "allo*",
        "x-y://z",
    ):
        assert jupyter.ask(path).status_code == 403
    for flag in ("--logdir", "--logdir_s", "--flagfile", "--db", "--grpc_data_provider"):
        assert flag in jupyter.refusal(allowed, args=[f"{flag}={secret}"])
    for board in (jupyter.open(allowed), jupyter.open(allowed / "*")):
        assert board.runs() == ["run"]
        assert "outside the site's allowed_roots" in board.warnings()
    with Kernel(jupyter) as kernel:
        assert "allowed_roots" in kernel.run(f"%tensorboard --logdir_spec a:{allowed},b:{secret}")
    assert "allowed-not" not in jupyter.api("GET", "logdirs").text
    assert "allowed-not" not in jupyter.api("GET", f"completions?path={tmp_path}/").text


def test_a_saved_board_obeys_a_newer_policy(launch, tmp_path):
    saved = launch().open(write_run(tmp_path / "logs"))
    stricter = launch({"allowed_roots": ["/nowhere"]})
    assert "allowed_roots" in stricter.client.get(f"{stricter.url}tensorboard/{saved.id}/").text


def test_each_bad_option_gives_one_line_and_the_rest_works(launch):
    bad = {"max_boards": "many", "max_bords": 1, "start_timeout": -1, "default_args": ["oops"]}
    bad |= {"environments": {"x": {"pyton": "y"}}, "default_environment": "gone"}
    jupyter = launch({**bad, "prewarm": False})
    assert jupyter.open("logs").runs() == []
    for name in bad:
        assert jupyter.log().count(f"c.TensorBoardHPC.{name} is ignored") == 1
    assert "did you mean max_boards?" in jupyter.log() and "Traceback" not in jupyter.log()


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


@pytest.mark.parametrize("prewarm", [True, False])
def test_a_spare_worker_waits_only_if_wanted(launch, prewarm):
    jupyter = launch({"prewarm": prewarm})
    jupyter.api("POST", "prewarm")
    jupyter.api("POST", "prewarm")
    wait_until(lambda: len(family(jupyter.process.pid)) == 1 + prewarm)
    spares = [process.pid for process in family(jupyter.process.pid)[1:]]
    assert (jupyter.open("logs").until("running")["pid"] in spares) == prewarm
    wait_until(lambda: len(family(jupyter.process.pid)) == 2 + prewarm)


def test_the_spare_goes_after_the_panel_has_closed(launch, tmp_path):
    shorter = "import jupyter_tb_hpc.launch.launcher as launcher; launcher.SPARE_LIFETIME = 2"
    (tmp_path / "home/.jupyter").mkdir(parents=True)
    (tmp_path / "home/.jupyter/jupyter_tb_hpc_config.py").write_text(shorter)
    jupyter = launch()
    jupyter.api("POST", "prewarm")
    assert wait_until(lambda: len(family(jupyter.process.pid)) == 2)
    assert wait_until(lambda: len(family(jupyter.process.pid)) == 1)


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


def test_one_bad_environment_costs_no_other(launch):
    jupyter = launch({"environments": {"good": {"setup": "true"}, "bad": {"modules": "one"}}})
    listed = [found["name"] for found in jupyter.api("GET", "environments").json()["environments"]]
    assert listed == ["jupyter", "good"]
    assert "environments is ignored in part: The environment 'bad'" in jupyter.log()


def test_a_search_root_whose_variable_is_unset_is_named(launch):
    for options, env, notes in [
        ({}, {}, []),
        ({}, {"JUPYTERHUB_USER": "ada"}, ["$SCRATCH"]),
        ({"search_roots": ["$HOME", "$PROJECT/runs"]}, {}, ["$PROJECT"]),
    ]:
        given = launch(options, env=env).api("GET", "logdirs").json()["notes"]
        assert [note.split()[2] for note in given] == notes


def test_environments_are_the_sites_and_the_users_kernels(launch):
    python = envs.users_own() / "bin/python"
    site = {"torch": {"python": str(python), "env": {"SITE": "1"}}}
    jupyter = launch(
        {"environments": site, "default_environment": "torch"}, env={"PYTHONPATH": "/j"}
    )
    jupyter.add_kernel("mine", envs.without_tensorboard() / "bin/python")
    listed = jupyter.api("GET", "environments").json()["environments"]
    assert [environment["name"] for environment in listed] == ["torch", "jupyter", "mine"]
    board = jupyter.open("logs")
    assert "pytorch_profiler" in board.data("plugins_listing")
    variables = psutil.Process(board.model()["pid"]).environ()
    assert variables["SITE"] == "1" and "PYTHONPATH" not in variables
    with Kernel(jupyter) as kernel:
        assert kernel.board("--logdir logs").id == board.id
    assert "pytorch_profiler" not in jupyter.open("logs", environment="jupyter").data(
        "plugins_listing"
    )


@pytest.mark.site
@pytest.mark.parametrize("login", ["clean", "tcsh"])
def test_modules_and_setup_lines(launch, tmp_path, login):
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
    start = "source /usr/share/lmod/lmod/init/csh; exec $argv:q"
    prefix = ["tcsh", "-f", "-c", start, "-b"] if login == "tcsh" else []
    env = {"MODULEPATH": tmp_path / "modules", "SHELL": "/bin/tcsh"}
    jupyter = launch({"environments": site}, env=env, prefix=prefix)
    for name in ("module", "function", "alias", "setup"):
        assert "pytorch_profiler" in jupyter.open("logs", environment=name).data("plugins_listing")
    assert "module spider" in jupyter.open("logs", environment="typo").until("failed")["error"]
    assert (
        "setup line failed" in jupyter.open("logs", environment="broken").until("failed")["error"]
    )


def test_well_known_failures_get_their_remedy(jupyter, tmp_path):
    old_protobuf = envs.venv("old-protobuf", ["protobuf==4.25.*"]).glob("lib/*/site-packages")
    mismatched = f'PYTHONPATH={next(old_protobuf)} exec {envs.users_own()}/bin/python "$@"'
    remedies = {
        envs.without_tensorboard() / "bin/python": "pip install tensorboard",
        script(tmp_path / "python", mismatched): "pip install --upgrade tensorboard protobuf",
    }
    for python, remedy in remedies.items():
        assert remedy in jupyter.open("logs", environment=str(python)).until("failed")["error"]
