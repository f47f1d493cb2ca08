"""Every route against every permission, and against the OpenAPI file."""

import jsonschema
import pytest
import yaml

from jupyter_tb_hpc.web.api import ROUTES

from .support.cluster import stand_in_slurm
from .support.events import write_run
from .support.jupyter import Board, Jupyter, session, stock_tensorboard
from .support.system import REPOSITORY, wait_until

OPENAPI = yaml.safe_load((REPOSITORY / "docs/openapi.yaml").read_text())
WEBSOCKET = {"Upgrade": "websocket", "Connection": "Upgrade", "Sec-WebSocket-Version": "13"}
WEBSOCKET["Sec-WebSocket-Key"] = "AAAAAAAAAAAAAAAAAAAAAA=="
AUTHORIZER = """
from jupyter_server.auth import Authorizer

class ByHeader(Authorizer):
    def is_authorized(self, handler, user, action, resource):
        return resource != "tensorboard" or action in handler.request.headers.get("May", action)
"""
EVERY_ROUTE = [
    ("GET", "/tensorboard/{id}", "read"),
    ("GET", "/tensorboard/{id}/", "read"),
    ("HEAD", "/tensorboard/{id}/index.js", "read"),
    ("GET", "/tensorboard/scripts/abc/index.js", "read"),
    ("GET", "/tensorboard/{id}/data/runs", "read"),
    ("GET", "/tensorboard/{id}/experiment/superseded/_hpc/scalars", "read"),
    ("POST", "/tensorboard/{id}/data/plugin/timeseries/timeSeries", "read"),
    ("GET", "/tensorboard/{id}/_hpc/status", "read"),
    ("GET", "/tensorboard/{id}/_hpc/page.js", "read"),
    ("POST", "/tensorboard/{id}/_hpc/start", "execute"),
    ("POST", "/tensorboard/{id}/_hpc/view", "execute"),
    ("GET", "/tensorboard/{id}/_hpc/start-view.js", "read"),
    *((r.method, r.path, "read" if r.method == "GET" else "execute") for r in ROUTES),
]


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory):
    """It has one job, and grants all permissions unless the header `May` names one."""
    folder = tmp_path_factory.mktemp("jupyter")
    (folder / "by_header.py").write_text(AUTHORIZER)
    write_run(folder / "node/logs")  # before the first look there, since the next comes much later
    config = {"ServerApp": {"authorizer_class": "by_header.ByHeader"}}
    options = {"prewarm": False, "slurm": True, "job_scratch": str(folder / "node")}
    env = {**stand_in_slurm(folder / "bin"), "PYTHONPATH": folder}
    with Jupyter(folder, options, config=config, env=env) as server:
        yield server


def address(jupyter, path, board):
    return jupyter.url + path[1:].format(id=board.id)


def test_nothing_answers_without_a_login(jupyter):
    board = jupyter.open("logs")
    for method, path, _ in EVERY_ROUTE:
        for headers in ({}, WEBSOCKET, {"Origin": jupyter.origin}):
            url = address(jupyter, path, board)
            response = session().request(method, url, headers=headers, allow_redirects=False)
            is_sent_to_login = "/login" in response.headers.get("Location", "")
            assert response.status_code == 403 or is_sent_to_login, (method, path)
    assert board.until("running")


def test_every_route_needs_its_own_permission(jupyter):
    for method, path, needed in EVERY_ROUTE:
        url = address(jupyter, path, jupyter.open("logs"))
        others = sorted({"nothing", "read", "write", "execute"} - {needed})
        for granted in (*others, needed):  # that one last, since it may stop or forget the board
            response = jupyter.client.request(method, url, headers={"May": granted})
            assert (response.status_code == 403) == (granted != needed), (method, path, granted)
    upgrade = jupyter.open("logs").get(headers={"May": "nothing", **WEBSOCKET})
    assert upgrade.status_code == 403


def test_the_api_takes_no_cookie_without_the_xsrf_token(jupyter):
    url = f"{jupyter.url}api/tensorboard/boards"
    assert jupyter.cookie_client().post(url, json={"logdirs": ["x"]}).status_code == 403


def test_the_openapi_file_lists_exactly_our_routes():
    documented = {(m.upper(), path) for path, item in OPENAPI["paths"].items() for m in item}
    assert documented == {(route.method, route.path) for route in ROUTES}


def documented_answer(method, path, response):
    """The body, once it is known to be what the OpenAPI file gives for this status."""
    documented = OPENAPI["paths"][path][method.lower()]["responses"]
    answer = documented[str(response.status_code) if response.ok else "4XX"]
    if "$ref" in answer:
        answer = OPENAPI["components"]["responses"][answer["$ref"].split("/")[-1]]
    if "content" not in answer:
        assert response.content == b""
        return None
    kind = response.headers["Content-Type"].split(";")[0]
    body = response.json() if "json" in kind else response.text
    schema = {**answer["content"][kind]["schema"], "components": OPENAPI["components"]}
    jsonschema.validate(body, schema)
    return body


def test_every_route_succeeds_with_its_documented_shape(jupyter):
    node = jupyter.root.parent / "node"
    for run in (jupyter.root / "runs/a", jupyter.root / "runs/b"):
        write_run(run)
    succeeded = set()

    def call(method, route, status=200, id=None, **more):
        path = f"/api/tensorboard/{route}"
        response = jupyter.api(method, route.format(id=id), **more)
        assert response.status_code == status, (method, route, response.text)
        if response.ok:
            succeeded.add((method, path))
        return documented_answer(method, path, response)

    board = Board(jupyter, call("POST", "boards", 201, json={"logdirs": ["runs"]}))
    assert board.runs() == ["a", "b"]
    assert call("POST", "boards", json={"logdirs": ["runs"]})["id"] == board.id
    assert call("POST", "preview", json={"logdirs": ["runs/"]})["board"]["id"] == board.id
    preview = call("POST", "preview", json={"logdirs": ["runs/*"]})
    assert preview == {"logdirs": [f"{jupyter.root}/runs/*"], "board": None}
    assert len(call("GET", "matches", params={"path": "runs/*"})["matches"]) == 2
    model = call("GET", "boards/{id}", id=board.id)
    assert set(model) == set(OPENAPI["components"]["schemas"]["Board"]["properties"])
    call("GET", "boards/{id}/log", id=board.id)
    assert len(call("GET", "boards/{id}/scalars", id=board.id).splitlines()) == 41
    assert call("GET", "boards/{id}/runs", id=board.id)["runs"][0]["scalars"]
    assert call("POST", "boards/{id}/stop", id=board.id)["state"] == "stopped"
    touched = call("POST", "boards/{id}/touch", id=board.id)
    assert touched["state"] == "stopped" and touched["opened"] > model["opened"]
    assert call("POST", "boards/{id}/restart", id=board.id)["state"] == "starting"

    in_job = jupyter.open(node, job=7)
    assert call("GET", "boards/{id}/mirror", id=in_job.id)["directory"] == "~/tensorboard-logs"
    assert call("POST", "boards/{id}/mirror", id=in_job.id, json={"directory": "kept"})["mirror"]
    assert in_job.runs() == ["logs"]

    # An empty list would fit any shape.
    assert len(call("GET", "boards")["boards"]) == 2
    wait_until(lambda: call("GET", "logdirs")["logdirs"])
    wait_until(lambda: call("GET", "jobs")["jobs"][0]["logdirs"])
    assert call("GET", "completions", params={"path": "ru"})["completions"]
    assert call("GET", "environments")["environments"]
    with stock_tensorboard(jupyter.root / "runs") as stock:
        assert stock.process.pid in [found["pid"] for found in call("GET", "stock")["stock"]]
        call("DELETE", "stock/{id}", 204, id=stock.process.pid)

    call("POST", "prewarm", 204)
    call("DELETE", "boards/{id}", 204, id=board.id)
    call("GET", "boards/{id}", 404, id=board.id)
    call("POST", "boards/{id}/restore", id=board.id)
    assert call("PATCH", "boards/{id}", id=board.id, json={"title": "Best"})["title"] == "Best"
    assert succeeded == {(route.method, route.path) for route in ROUTES}


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "not JSON"),
        (b"[" * 100_000, "not JSON"),
        (b"[]", "JSON object"),
        (b"{}", "No log directory"),
        (b'{"logdir": "x"}', "Unknown field 'logdir'"),
        (b'{"logdirs": "x"}', "list of strings"),
        (b'{"logdirs": [1]}', "list of strings"),
        (b'{"logdirs": ["a\\u0000"]}', "no path can"),
        (b'{"logdirs": ["\\ud800"]}', "no path can"),
        (b'{"logdirs": ["x"], "cwd": 5}', "must be text"),
        (b'{"logdirs": ["x"], "names": ["a", "b"]}', "one entry for each"),
        (b'{"logdirs": ["x"], "args": ["stray"]}', "is not a flag"),
        (b'{"logdirs": ["x"], "args": ["--inspect"]}', "opens no board"),
        (b'{"logdirs": ["x"], "environment": "nope"}', "no environment 'nope'"),
        (b'{"logdirs": ["x"], "environment": "/no/python"}', "not a program"),
        (b'{"logdirs": ["x"], "job": "--help"}', "not a job id"),
        (b'{"logdirs": ["x"], "node": "cn1"}', "Give 'job' too"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_bad_requests_are_refused_with_their_cause(jupyter, body, cause):
    response = jupyter.api("POST", "boards", data=body)
    assert response.status_code == 400
    assert cause in response.json()["message"]
    assert jupyter.boards() == []
