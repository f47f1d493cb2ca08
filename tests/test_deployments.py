"""The tile and the magic behind real site software."""

import contextlib
import shutil
import subprocess
from pathlib import Path

import psutil
import pytest
from jupyter_server.auth import passwd

from .support.browser import MAGIC, Lab, expect_chart, write_notebook
from .support.events import write_run
from .support.hub import jupyterhub, log_in
from .support.jupyter import PASSWORD, Board, Jupyter
from .support.system import (
    as_user,
    family,
    free_port,
    need_program,
    public_directory,
    started,
    unix_user,
)

NGINX = """
daemon off; pid {folder}/nginx.pid; error_log stderr; events {{}}
http {{
  access_log off; proxy_buffering off;
  client_body_temp_path {folder}/temp; proxy_temp_path {folder}/temp;
  fastcgi_temp_path {folder}/temp; uwsgi_temp_path {folder}/temp; scgi_temp_path {folder}/temp;
  server {{
    listen 127.0.0.1:{port};
    location ~ ^/node/[^/]+/([0-9]+)/ {{
      proxy_pass http://127.0.0.1:$1;
      proxy_http_version 1.1;
      proxy_set_header Host $http_host;
      proxy_set_header Upgrade $http_upgrade;
      proxy_set_header Connection $http_connection;
    }}
  }}
}}
"""


def prepare(folder):
    write_run(folder / "logs")
    write_notebook(folder / "n.ipynb", MAGIC.format("logs"))


@pytest.mark.site
def test_jupyterhub_keeps_two_users_in_one_folder_apart(browser):
    with public_directory() as site, unix_user(site) as ann, unix_user(site) as bob:
        prepare(site / "shared")
        (site / "shared").chmod(0o777)
        (site / "shared/n.ipynb").chmod(0o666)
        (site / "shared/.ipynb_checkpoints").mkdir()
        shutil.copy(site / "shared/n.ipynb", site / "shared/.ipynb_checkpoints/n-checkpoint.ipynb")
        config = f"c.Spawner.notebook_dir = '{site}/shared'\n"
        config += "c.Spawner.args.append('--TensorBoardHPC.slurm=False')"
        with jupyterhub(site / "hub", [ann.pw_name, bob.pw_name], config) as port:
            # One on loopback; one on plain HTTP elsewhere, where browsers send no Sec-Fetch-*.
            origins = {ann: f"http://127.0.0.1:{port}", bob: f"http://hub.test:{port}"}
            labs, boards = {}, {}
            for user, origin in origins.items():
                lab = labs[user] = log_in(browser, origin, user)
                lab.open_panel()
                lab.open_path("logs")
                expect_chart(lab.board)
                lab.tab.get_by_role("button", name="Stop").click()
                lab.board.get_by_role("button", name="Start").click()
                expect_chart(lab.board)
                lab.failures.clear()
                lab.run_notebook("n.ipynb")
                expect_chart(lab.magic)
                assert lab.failures == []
                (boards[user],) = lab.fetch(f"/user/{user.pw_name}/api/tensorboard/boards")[1][
                    "boards"
                ]
                assert psutil.Process(boards[user]["pid"]).uids().real == user.pw_uid

            for user, other in ((ann, bob), (bob, ann)):
                assert_out_of_reach(labs[user], origins[user], user, boards[other])
                labs[user].context.close()


def assert_out_of_reach(lab, origin, user, board):
    assert lab.page.goto(origin + board["url"] + "data/runs").status in (403, 404)
    worker = psutil.Process(board["pid"])
    ours = [p for p in family(worker.ppid()) if "tb_hpc" in " ".join(p.cmdline())]
    assert len(ours) >= 2  # the worker, and the magic's stand-in
    # With no port, there is nothing for this user's own /proxy/ to reach.
    assert [process.net_connections("inet") for process in ours] == [[]] * len(ours)
    assert not any("shared/logs" in " ".join(process.cmdline()) for process in ours)
    address = next(Path(c.laddr) for c in worker.net_connections("unix") if c.laddr)
    for path in (address, address.parent.parent / "api"):
        connect = f"import socket; socket.socket(socket.AF_UNIX).connect('{path}')"
        attempt = subprocess.run(
            [*as_user(user), "/usr/bin/python3", "-c", connect], capture_output=True
        )
        assert b"PermissionError" in attempt.stderr
    info = [
        path
        for path in Path("/tmp/.tensorboard-info").iterdir()
        if path.owner() == worker.username()
    ]
    assert [path.stat().st_mode & 0o077 for path in info] == [0]


@pytest.mark.site
def test_open_ondemand_sessions_on_changing_hosts_and_ports(browser, tmp_path):
    portal = free_port()
    (tmp_path / "nginx.conf").write_text(NGINX.format(folder=tmp_path, port=portal))
    config = {"IdentityProvider": {"token": ""}, "ServerApp": {"allow_remote_access": True}}
    config["PasswordIdentityProvider"] = {"hashed_password": passwd(PASSWORD)}
    prepare(tmp_path / "root")

    @contextlib.contextmanager
    def session_on(host):
        port = free_port()
        with Jupyter(
            tmp_path, config=config, port=port, base_url=f"/node/{host}/{port}/"
        ) as jupyter:
            lab = Lab(browser)
            lab.page.goto(f"http://hub.test:{portal}{jupyter.base_url}lab")
            lab.page.locator("input[type=password]").fill(PASSWORD)
            lab.page.keyboard.press("Enter")
            yield lab.ready()
            lab.context.close()

    with started(need_program("nginx"), "-e", "stderr", "-c", tmp_path / "nginx.conf"):
        with session_on("cn1") as lab:
            lab.use_tile_and_magic("logs", "n.ipynb")
            lab.save_notebook(tmp_path / "root/n.ipynb")
        with session_on("cn2") as lab:
            lab.file("n.ipynb").dblclick()
            expect_chart(lab.magic)
            lab.show_panel()
            lab.panel.locator("section", has_text="Recent boards").get_by_text(
                "root/logs"
            ).first.click()
            expect_chart(lab.board)
            # The saved frame may ask for its old address once before it is repaired.
            assert [url for _, url in lab.failures if "/node/cn1/" not in url] == []


def test_two_servers_of_one_user_share_a_home(launch, lab):
    first, second = launch(base_url="/"), launch(base_url="/")
    prepare(first.root)
    lab.enter(first).use_tile_and_magic("logs", "n.ipynb")
    lab.page.goto("about:blank")
    here, there = Board(first, first.boards()[0]), Board(second, second.boards()[0])
    assert there.model()["state"] == "asleep" and there.runs() == ["."]
    assert here.model()["pid"] != there.model()["pid"]
    there.act("stop")
    assert here.runs() == ["."]
    first.forget_all()
    assert second.boards() == []


def test_boards_work_with_the_port_proxy_switched_off(launch, lab):
    jupyter = launch(config={"ServerApp": {"jpserver_extensions": {"jupyter_server_proxy": False}}})
    assert (
        jupyter.client.get(f"{jupyter.url}proxy/{jupyter.port}{jupyter.base_url}api").status_code
        == 404
    )
    prepare(jupyter.root)
    lab.enter(jupyter).use_tile_and_magic("logs", "n.ipynb")
