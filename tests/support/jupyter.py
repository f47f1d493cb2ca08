"""A real Jupyter server with an empty home, and clients for it and for stock TensorBoard."""

import contextlib
import json
import os
import secrets
import subprocess
import sys
import uuid
from pathlib import Path

import requests
import websocket

from .system import IS_ROOT, as_user, end, free_port, started, wait_until, write_private

# Without Jupyter's own folder, as when it is started by its full path.
PLAIN_PATH = "/usr/bin:/bin"
PAGE_LOAD = {"Accept": "text/html"}
# Random, because every user of the machine can reach a test's login page.
PASSWORD = secrets.token_hex(16)
OFFLINE = {
    "check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
    "extension_manager": "readonly",
    "news_url": None,
}
# Or JupyterLab runs Node.js at each page load, to see whether it should rebuild itself.
NO_BUILD_CHECK = {"page_config_data": {"buildCheck": False}}
# Node.js refuses this and ends at once. JupyterLab would else spend a third of its start on asking
# it about yarn.
WITHOUT_NODE = {"NODE_OPTIONS": "--not-wanted"}
# As `python -m`, but with no search for garbage at the very end, which takes a fifth of a second.
RUN_MODULE = (
    "import atexit, gc, runpy, sys; atexit.register(gc.freeze); "
    "runpy.run_module(sys.argv.pop(1), run_name='__main__', alter_sys=True)"
)
# Slurm is off, so that no test asks a cluster that it did not start itself.
TEST_OPTIONS = {"default_args": ["--reload_interval=0.1"], "slurm": False}
# Root would read and write anything, which ordinary users cannot.
WITHOUT_OVERRIDE = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if IS_ROOT else []


def session():
    client = requests.Session()
    client.trust_env = False
    return client


class TensorBoard:
    """The data routes of a TensorBoard, ours or stock."""

    def __init__(self, client, url):
        self.client, self.url = client, url

    def get(self, route="", **options):
        return self.client.get(self.url + route, timeout=60, **options)

    def data(self, route, **params):
        response = self.get(f"data/{route}", params=params)
        assert response.status_code == 200, response.text
        return response.json()

    def runs(self):
        return sorted(self.data("runs"))

    def points(self, run=".", tag="loss"):
        response = self.get("data/plugin/scalars/scalars", params={"run": run, "tag": tag})
        return [(step, float(value)) for _, step, value in response.json()] if response.ok else []

    def steps(self, run=".", tag="loss"):
        return [step for step, _ in self.points(run, tag)]


class Board(TensorBoard):
    def __init__(self, jupyter, model):
        super().__init__(jupyter.client, jupyter.origin + model["url"])
        self.jupyter, self.id = jupyter, model["id"]

    @property
    def runs_url(self):
        return self.jupyter.origin + self.model()["runs_url"]

    def model(self):
        return self.jupyter.api("GET", f"boards/{self.id}").json()

    def until(self, state, timeout=60):
        def probe():
            model = self.model()
            assert model["state"] != "failed" or state == "failed", (model["error"], self.log())
            return model["state"] == state and model

        return wait_until(probe, timeout)

    def after_a_refresh(self):
        """The model once the logs are read, or hang. Data can be fetched before that."""

        def probe():
            model = self.model()
            return (not model["progress"] or model["unresponsive"]) and model

        self.runs()
        return wait_until(probe, 120)

    def warnings(self):
        return "\n".join(self.after_a_refresh()["warnings"])

    def log(self):
        return self.jupyter.api("GET", f"boards/{self.id}/log").text

    def act(self, action, **body):
        return self.jupyter.api("POST", f"boards/{self.id}/{action}", json=body)


class Jupyter:
    def __init__(
        self,
        folder,
        options=None,
        *,
        config=None,
        env=None,
        base_url="/user/a@b.org/",
        python=sys.executable,
        app="jupyterlab",
        prefix=(),
        user=None,
        port=None,
    ):
        self.home = Path(user.pw_dir) if user else folder / "home"
        self.root = self.home / "work" if user else folder / "root"
        self.port, self.token, self.base_url = port or free_port(), secrets.token_hex(16), base_url
        self.origin = f"http://127.0.0.1:{self.port}"
        self.log_path = folder / f"jupyter-{self.port}.log"
        self.records = self.home / ".local/share/jupyter/tb-hpc/boards"
        for path in (folder, self.home, self.root):
            path.mkdir(parents=True, exist_ok=True)
        if user:
            os.chown(self.root, user.pw_uid, user.pw_gid)
        settings = {
            "ServerApp": {"ip": "127.0.0.1", "port": self.port, "port_retries": 0}
            | {"base_url": base_url, "allow_root": True, "root_dir": str(self.root)}
            | {"jpserver_extensions": {"jupyter_lsp": False}, "tornado_settings": NO_BUILD_CHECK},
            "IdentityProvider": {"token": self.token},
            "LabApp": dict(OFFLINE),
            "TensorBoardHPC": TEST_OPTIONS | (options or {}),
        }
        for section, values in (config or {}).items():
            settings.setdefault(section, {}).update(values)
        self.config_path = folder / f"config-{self.port}.json"
        write_private(self.config_path, json.dumps(settings), user)
        write_private(self.log_path, "")
        self.env = {"PATH": f"{Path(python).parent}:/usr/bin:/bin", "HOME": str(self.home)}
        self.env |= {"LANG": "C.UTF-8", **WITHOUT_NODE}
        self.env |= {name: str(value) for name, value in (env or {}).items()}
        self.command = [*prefix, *(as_user(user) if user else WITHOUT_OVERRIDE), python]
        # Unbuffered, since Jupyter loses a SIGTERM that comes while it writes to a buffered log.
        self.command += ["-u", "-c", RUN_MODULE, app]
        self.command += [f"--config={self.config_path}", "--no-browser"]
        self.client = session()
        self.client.headers["Authorization"] = f"token {self.token}"

    @property
    def url(self):
        return self.origin + self.base_url

    def start(self):
        with open(self.log_path, "ab") as log:
            self.process = subprocess.Popen(
                list(map(str, self.command)),
                env=self.env,
                cwd=self.root,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

        def answers():
            assert self.process.poll() is None, self.log()
            with contextlib.suppress(requests.ConnectionError):
                return self.client.get(self.url + "api", timeout=30).ok

        wait_until(answers, 60)
        return self

    def stop(self):
        end(self.process)

    def restart(self):
        self.stop()
        self.start()

    __enter__ = start

    def __exit__(self, *_):
        self.stop()

    def log(self):
        return self.log_path.read_text(errors="replace")

    def api(self, method, route, **options):
        return self.client.request(
            method, f"{self.url}api/tensorboard/{route}", timeout=60, **options
        )

    def ask(self, *logdirs, **more):
        return self.api("POST", "boards", json={"logdirs": list(map(str, logdirs)), **more})

    def open(self, *logdirs, **more):
        response = self.ask(*logdirs, **more)
        assert response.status_code in (200, 201), response.text
        return Board(self, response.json())

    def refusal(self, *logdirs, **more):
        response = self.ask(*logdirs, **more)
        assert 400 <= response.status_code < 500, response.text
        return response.json()["message"]

    def board(self, board_id):
        return Board(self, self.api("GET", f"boards/{board_id}").json())

    def boards(self):
        return self.api("GET", "boards").json()["boards"]

    def forget_all(self, but=()):
        for board in self.boards():
            if board["id"] not in but:
                self.api("DELETE", f"boards/{board['id']}")

    def cookie_client(self):
        client = session()
        client.get(f"{self.url}lab?token={self.token}").raise_for_status()
        return client

    def add_kernel(self, name, python, **env):
        folder = self.home / ".local/share/jupyter/kernels" / name
        folder.mkdir(parents=True, exist_ok=True)
        argv = [str(python), "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        spec = {"argv": argv, "display_name": name.title(), "language": "python", "env": env}
        (folder / "kernel.json").write_text(json.dumps(spec))


class Kernel:
    def __init__(self, jupyter, name="python3", folder=""):
        self.jupyter = jupyter
        response = jupyter.client.post(
            f"{jupyter.url}api/kernels", json={"name": name, "path": folder}
        )
        self.url = f"{jupyter.url}api/kernels/{response.json()['id']}"

    def __enter__(self):
        self.run("%load_ext tensorboard")
        return self

    def __exit__(self, *_):
        self.jupyter.client.delete(self.url)

    def act(self, action):
        self.jupyter.client.post(f"{self.url}/{action}").raise_for_status()

    def run(self, code):
        """All that the cell shows."""
        client, request = self.jupyter.client, uuid.uuid4().hex
        channel = websocket.create_connection(
            f"{self.url.replace('http', 'ws', 1)}/channels",
            header=[f"Authorization: {client.headers.get('Authorization', '')}"],
            cookie="; ".join(f"{c.name}={c.value}" for c in client.cookies),
            sslopt={"ca_certs": client.verify} if isinstance(client.verify, str) else None,
            timeout=90,
        )
        header = {
            "msg_id": request,
            "msg_type": "execute_request",
            "version": "5.3",
            "session": "s",
        }
        message = {"header": header, "parent_header": {}, "metadata": {}, "channel": "shell"}
        shown = []
        with contextlib.closing(channel):
            channel.send(json.dumps({**message, "content": {"code": code, "silent": False}}))
            while True:
                reply = json.loads(channel.recv())
                if reply["parent_header"].get("msg_id") != request:
                    continue
                content = reply["content"]
                shown += [*content.get("data", {}).values(), content.get("text", "")]
                shown += content.get("traceback", [])
                if content.get("execution_state") == "idle":
                    return "\n".join(filter(None, shown))

    def board(self, arguments):
        shown = self.run(f"%tensorboard {arguments}")
        assert "new URL(" in shown, shown
        url = json.loads(shown.split("new URL(")[1].split(", window")[0])
        return Board(self.jupyter, {"url": url, "id": int(url.split("/")[-2])})


@contextlib.contextmanager
def stock_tensorboard(logdir, *flags, python=sys.executable, prefix=()):
    port = free_port()
    program = Path(python).with_name("tensorboard")
    command = [*prefix, program, "--logdir", logdir, "--host=127.0.0.1", f"--port={port}", *flags]
    with started(*command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        stock = TensorBoard(session(), f"http://127.0.0.1:{port}/")
        stock.process, stock.port = process, port

        def answers():
            with contextlib.suppress(requests.ConnectionError):
                return stock.get("data/runs").ok

        wait_until(answers, 90, interval=0.02)
        yield stock


def for_one_test(server, kept_boards=()):
    """For a fixture. The server must get through the test without a traceback."""
    logged = len(server.log())
    yield server
    server.forget_all(but=kept_boards)
    assert "Traceback" not in server.log()[logged:]
