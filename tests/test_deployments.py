"""The tile and the magic behind real site software."""

import contextlib
import secrets
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from jupyter_server.auth import passwd
from playwright.sync_api import expect

from .support import docs, envs
from .support.browser import MAGIC, Lab, expect_chart, new_browser, write_notebook
from .support.events import append, curve, write_run
from .support.hub import jupyterhub, log_in, sign_in
from .support.jupyter import PASSWORD, Board, Jupyter, session
from .support.pool import disable_unused_extensions
from .support.system import (
    as_user,
    family,
    free_port,
    is_alive,
    need_program,
    need_root,
    public_directory,
    run,
    started,
    unix_user,
    wait_until,
)

# What Open OnDemand's node proxy does. Apache itself replaces Host, and adds X-Forwarded-Host.
APACHE = """
ServerName portal.test
Listen 127.0.0.1:{port}
PidFile {folder}/apache.pid
DefaultRuntimeDir {folder}
ErrorLog {folder}/apache.log
User nobody
Group nogroup
{modules}
<LocationMatch "^/node/(?<host>[^/]+)/(?<port>[0-9]+)">
  RequestHeader unset Authorization
  RequestHeader set X-Forwarded-Proto http
  Header edit Location "^[^/]+//[^/]+" ""
  Header edit* Set-Cookie ";\\s*(?i)Path[^;]*" ""
  Header edit Set-Cookie "^([^;]+)" "$1; Path=/node/%{{MATCH_HOST}}e/%{{MATCH_PORT}}e"
</LocationMatch>
RewriteEngine on
RewriteCond %{{HTTP:Upgrade}} websocket [NC]
RewriteRule ^/node/[^/]+/([0-9]+)/.* ws://127.0.0.1:$1$0 [P]
RewriteRule ^/node/[^/]+/([0-9]+)/.* http://127.0.0.1:$1$0 [P]
"""
MODULES = ["mpm_event", "authz_core", "headers", "rewrite", "proxy", "proxy_http", "proxy_wstunnel"]


def prepare(folder):
    write_run(folder / "logs")
    write_notebook(folder / "n.ipynb", MAGIC.format("logs"))


@pytest.mark.site
def test_jupyterhub_keeps_two_users_in_one_folder_apart(lab):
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
            boards = {}
            for user, origin in origins.items():  # the browser keeps each host's cookies apart
                log_in(lab, origin, user).open_panel()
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
                assert_out_of_reach(lab, origins[user], user, boards[other])


def assert_out_of_reach(lab, origin, user, board):
    assert lab.page.goto(f"{origin}/user/{user.pw_name}/api/status").status == 200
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


@contextlib.contextmanager
def portal_in(folder):
    port = free_port()
    loads = [f"LoadModule {m}_module /usr/lib/apache2/modules/mod_{m}.so" for m in MODULES]
    settings = APACHE.format(folder=folder, port=port, modules="\n".join(loads))
    (folder / "apache.conf").write_text(settings)
    command = [need_program("apache2"), "-DFOREGROUND", "-f", folder / "apache.conf"]
    with started(*command, start_new_session=True):
        wait_until((folder / "apache.pid").exists)
        yield f"http://hub.test:{port}"


@contextlib.contextmanager
def portal_session(lab, folder, portal, host, changes):
    """With the admin guide's settings, but for these changes to those of ServerApp."""
    port = free_port()
    text = docs.block("docs/admin.md", "base_url", {"https://ondemand.example.edu": portal})
    config = docs.settings(text, host=host, port=port, hashed_password=passwd(PASSWORD))
    config["ServerApp"].update(changes)
    with Jupyter(folder, config=config, port=port, base_url=f"/node/{host}/{port}/") as jupyter:
        disable_unused_extensions(jupyter)
        lab.page.goto(f"{portal}{jupyter.base_url}lab")
        lab.page.locator("input[type=password]").fill(PASSWORD)
        lab.page.keyboard.press("Enter")
        lab.ready()
        yield jupyter
        lab.page.goto("about:blank")
        lab.context.clear_cookies()


def assert_portal_is_known_and_guarded(lab, jupyter, portal):
    command = [envs.BIN / "jupyter-tb-hpc", "open", "--no-tab", jupyter.root / "logs"]
    link = run(*command, "--server", jupyter.process.pid, env=jupyter.env).strip()
    assert link.startswith(f"{portal}{jupyter.base_url}tensorboard/")
    # Another port of the portal's host is another site, to which the browser sends the cookie.
    stop = f"{portal}{jupyter.base_url}api/tensorboard/boards/{link.split('/')[-2]}/stop"
    other = lab.context.new_page()
    other.goto(f"http://hub.test:{jupyter.port}/favicon.ico")
    send = "url => fetch(url, {method: 'POST', mode: 'no-cors', credentials: 'include'})"
    for url in (stop, f"{link}_hpc/start", f"{link}data/runs"):
        with other.expect_response(url) as answer:
            other.evaluate(send, url)
        assert answer.value.status in (403, 404), url
    other.close()
    assert '"state": "running"' in run(command[0], "list", "--json", env=jupyter.env)


@pytest.mark.site
def test_open_ondemand_with_our_settings_and_then_its_examples_on_another_host(lab, tmp_path):
    prepare(tmp_path / "root")
    with portal_in(tmp_path) as portal:
        with portal_session(lab, tmp_path, portal, "cn1", {}) as jupyter:
            lab.use_tile_and_magic("logs", "n.ipynb")
            lab.save_notebook(tmp_path / "root/n.ipynb")
            assert_portal_is_known_and_guarded(lab, jupyter, portal)
        example = {"allow_origin": "*", "disable_check_xsrf": True}
        with portal_session(lab, tmp_path, portal, "cn2", example) as jupyter:
            lab.file("n.ipynb").dblclick()
            expect_chart(lab.magic)
            lab.show_panel()
            recent = lab.panel.locator("section", has_text="Recent boards")
            recent.get_by_text("root/logs").first.click()
            expect_chart(lab.board)
            # The saved frame may ask for its old address once before it is repaired.
            assert [url for _, url in lab.failures if "/node/cn1/" not in url] == []
            assert_portal_is_known_and_guarded(lab, jupyter, portal)


CULLING = """
c.JupyterHub.last_activity_interval = 2
c.JupyterHub.activity_resolution = 1
c.JupyterHub.services = [{{"name": "cull", "api_token": "{cullers_token}"}}]
c.JupyterHub.services += [{{"name": "guest", "api_token": "{token}"}}]
scopes = ["list:users", "read:users:activity", "read:servers", "delete:servers"]
c.JupyterHub.load_roles = [
    {{"name": "cull", "services": ["cull"], "scopes": scopes}},
    {{"name": "guest", "services": ["guest"], "scopes": ["access:servers"]}},
]
c.Spawner.args += ["--TensorBoardHPC.slurm=False", "--TensorBoardHPC.allowed_roots=$SCRATCH"]
c.Spawner.args += ["--TensorBoardHPC.allowed_roots=$PROJECT"]
c.Spawner.default_url = "/api/status"  # a board's own page is all that is needed
"""


def idle_culler(origin, token, log):
    command = [
        envs.site() / "bin/python",
        "-m",
        "jupyterhub_idle_culler",
        f"--url={origin}/hub/api",
    ]
    env = {"JUPYTERHUB_API_TOKEN": token}
    return started(*command, "--timeout=20", "--cull-every=2", env=env, stderr=log)


@pytest.fixture
def own_lab(browser_type):
    """In a browser of its own, whose clock can be changed."""
    with new_browser(browser_type) as browser:
        yield Lab(browser)


@pytest.mark.site
def test_under_a_hub_variables_guests_and_the_idle_culler(own_lab, tmp_path):
    lab = own_lab
    with public_directory() as site, unix_user(site) as ann:
        scratch = site / "scratch" / ann.pw_name
        logs = write_run(scratch / "logs")
        token, cullers_token = secrets.token_hex(16), secrets.token_hex(16)
        config = CULLING.format(token=token, cullers_token=cullers_token)
        config += docs.block("docs/admin.md", "c.Spawner", {"/scratch": site / "scratch"})
        with jupyterhub(site / "hub", [ann.pw_name], config) as port:
            origin, guest = f"http://127.0.0.1:{port}", session()
            sign_in(lab, origin, ann)
            lab.page.wait_for_url(f"{origin}/user/{ann.pw_name}/api/status**", timeout=60_000)
            # The Hub's one scope for a server lets its holder open boards, not only view them.
            guest.headers["Authorization"] = f"token {token}"
            boards = f"{origin}/user/{ann.pw_name}/api/tensorboard/boards"
            board = guest.post(boards, json={"logdirs": ["$SCRATCH/logs"]}).json()
            refusal = guest.post(boards, json={"logdirs": ["/usr"]}).json()["message"]
            assert f"{scratch}, $PROJECT." in refusal and "$PROJECT is not set" in refusal

            lab.page.clock.install()
            lab.page.goto(origin + board["url"])
            expect_chart(lab.page)
            resting = lab.page.get_by_text("this page has stopped checking")

            def rest():
                lab.page.clock.fast_forward("06:00")
                return resting.count()

            lab.wait_until(rest)
            append(logs, curve([777]))
            lab.page.mouse.move(300, 300)
            expect(resting).to_have_count(0)
            expect(lab.page.locator("scalar-card-data-table").first).to_contain_text("777")
            lab.wait_until(rest)
            asked = len(lab.requests)
            server = psutil.Process(guest.get(f"{boards}/{board['id']}").json()["pid"]).ppid()
            # Only now, since on a busy machine the steps above may pause for as long as it allows.
            with open(tmp_path / "log", "w") as log, idle_culler(origin, cullers_token, log):
                wait_until(lambda: lab.page.wait_for_timeout(200) or not is_alive(server), 90)
            assert lab.requests[asked:] == [] and "Culling server" in (tmp_path / "log").read_text()


@pytest.mark.site
def test_under_a_hub_that_gives_each_user_a_subdomain(lab):
    with public_directory() as site, unix_user(site) as ann:
        write_run(Path(ann.pw_dir) / "logs")
        port = free_port()
        origin = f"http://hub.test:{port}"
        config = f"{docs.inline('docs/admin.md', 'c.JupyterHub.subdomain_host')} = {origin!r}\n"
        config += "c.Spawner.args.append('--TensorBoardHPC.slurm=False')"
        with jupyterhub(site / "hub", [ann.pw_name], config, port=port):
            log_in(lab, origin, ann)
            assert lab.page.url.startswith(f"http://{ann.pw_name}.hub.test")
            lab.open_panel()
            lab.open_path("logs")
            expect_chart(lab.board)
            assert lab.failures == []


@pytest.mark.site
def test_from_the_tile_to_a_chart_in_firefox(tmp_path):
    """In a network namespace with only loopback, since Firefox calls home."""
    need_root()
    programs = [need_program("firefox-esr"), envs.site_program("geckodriver")]
    inside = ["unshare", "--net", "sh", "-ec", 'ip link set lo up; exec "$@"', "sh"]
    module = [sys.executable, "-m", "tests.support.firefox"]
    shown = run(*inside, *module, tmp_path, *programs, cwd=Path(__file__).parent.parent)
    assert "0.05" in shown and "19" in shown


def test_two_servers_of_one_user_share_a_home(launch):
    first, second = launch(base_url="/"), launch(base_url="/")
    here = first.open(write_run(first.root / "logs"))
    assert here.runs() == ["."]
    there = Board(second, second.boards()[0])
    assert there.model()["state"] == "asleep" and there.runs() == ["."]
    assert here.model()["pid"] != there.model()["pid"]
    there.act("stop")
    assert here.runs() == ["."]
    first.forget_all()
    assert second.boards() == []
