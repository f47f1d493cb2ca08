"""A TensorBoard plugin for the tests. Its folder on PYTHONPATH installs it."""

SOURCE = """
import json, os, sys, time
from tensorboard.plugins import base_plugin

class Probe(base_plugin.TBPlugin):
    plugin_name = "probe"
    open_replies = 0

    def is_active(self):
        return True

    def get_plugin_apps(self):
        return {"/echo": self.echo, "/big": self.big, "/moved": self.moved, "/slow": self.slow}

    def echo(self, environ, respond):
        respond("200 OK", [("Content-Type", "application/json"), ("Set-Cookie", "planted=1")])
        seen = {key: str(value) for key, value in environ.items()}
        return [json.dumps([seen, dict(os.environ), self.open_replies, sys.path]).encode()]

    def slow(self, environ, respond):
        for _ in range(int(environ["QUERY_STRING"])):
            time.sleep(1)
        respond("200 OK", [("Content-Type", "text/plain")])
        return [b"done"]

    def moved(self, environ, respond):
        respond("302 Found", [("Location", "/data/runs")])
        return []

    def big(self, environ, respond):
        respond("200 OK", [("Content-Type", "application/octet-stream")])
        self.open_replies += 1
        try:
            for number in range(int(environ["QUERY_STRING"])):
                yield bytes([number % 256]) * 2**20
        finally:
            self.open_replies -= 1
"""


def install_probe(folder):
    info = folder / "probe-1.0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: probe\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[tensorboard_plugins]\nprobe = probe:Probe\n")
    (folder / "probe.py").write_text(SOURCE)
    return folder
