"""A terminal that Jupyter starts, and typing in it."""

import json
import re

import websocket

from .system import script

ESCAPES = re.compile(r"\x1b[\[\]][0-9;?]*[A-Za-z]|\r")

DOTFILES = {"bash": ".bash_profile", "zsh": ".zshrc", "tcsh": ".login"}


def reset_path_at_login(home, shell, path):
    """Write the last file that this login shell reads."""
    line = f"setenv PATH {path}" if shell == "tcsh" else f"export PATH={path}"
    (home / DOTFILES[shell]).write_text(f"{line}\n")


def real_program(folder):
    """A folder for PATH, whose `tensorboard` stands for a real one, which would open a port."""
    return script(folder / "bin/tensorboard", 'echo real one got "$@"').parent


class Terminal:
    def __init__(self, jupyter):
        self.jupyter, self._unread = jupyter, ""
        self.name = jupyter.client.post(f"{jupyter.url}api/terminals", json={}).json()["name"]
        self._channel = websocket.create_connection(
            f"{jupyter.url.replace('http', 'ws', 1)}terminals/websocket/{self.name}",
            header=[f"Authorization: {jupyter.client.headers['Authorization']}"],
            timeout=60,
        )
        self._channel.send(json.dumps(["set_size", 50, 400]))

    def __enter__(self):
        self.run("true")
        return self

    def __exit__(self, *_):
        self._channel.close()
        self.jupyter.client.delete(f"{self.jupyter.url}api/terminals/{self.name}")

    def type(self, keys):
        self._channel.send(json.dumps(["stdin", keys]))

    def until(self, text):
        """All that is shown up to that text."""
        while text not in self._unread:
            try:
                kind, data = json.loads(self._channel.recv())[:2]
            except websocket.WebSocketTimeoutException:
                raise AssertionError(f"no {text!r} in {self._unread!r}") from None
            self._unread = ESCAPES.sub("", self._unread + (data if kind == "stdout" else ""))
        shown, _, self._unread = self._unread.partition(text)
        return shown

    def run(self, line):
        self.type(f"{line}; echo the' 'end\n")
        return self.until("the end")

    def succeed(self, line):
        """Run a line that must exit with 0, and return what it showed."""
        shown = self.run(f"{line} && echo it' 'worked")
        assert "it worked" in shown, shown
        return shown

    def board(self, arguments):
        """Types the command, and leaves it running. Returns what it said, and the board's id."""
        self.type(f"tensorboard {arguments}\n")
        shown = self.until("(Press CTRL+C to quit)")
        return shown, int(re.search(r"/tensorboard/([0-9]+)/", shown)[1])

    def interrupt(self):
        self.type("\x03")
        self.until("^C")
        return self.run("true")
