"""Commands and settings, taken from the text that shows them, so that the two cannot drift.

`test_docs.py` reads the calls of `block` and `inline` in all tests, to see what none of them takes.
So write their first two arguments as plain strings.
"""

import re
import textwrap

from traitlets.config import Config

from .system import REPOSITORY

FENCED = re.compile(r"^ *(```|~~~)[^\n]*\n(.*?)\n *\1", re.MULTILINE | re.DOTALL)
QUOTED = re.compile(r"`([^`]+)`")


def pages():
    paths = [*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/**/*.md")]
    return sorted(str(path.relative_to(REPOSITORY)) for path in paths)


def blocks_of(page):
    text = (REPOSITORY / page).read_text()
    return [textwrap.dedent(body) for _, body in FENCED.findall(text)]


def spans_of(page):
    """What the page has in backticks, outside its blocks."""
    prose = FENCED.sub("", (REPOSITORY / page).read_text())
    return [" ".join(span.split()) for span in QUOTED.findall(prose)]


def filled(text, placeholders):
    for placeholder, value in (placeholders or {}).items():
        assert placeholder in text, f"{text!r} no longer has {placeholder!r}"
        text = text.replace(placeholder, str(value))
    return text


def block(page, words, placeholders=None):
    """The one fenced block of a page that has these words."""
    matches = [text for text in blocks_of(page) if words in text]
    assert len(matches) == 1, f"{page} has {len(matches)} blocks with {words!r}"
    return filled(matches[0], placeholders)


def inline(page, start, placeholders=None):
    """The one text in backticks that is `start`, or else begins with it."""
    spans = set(spans_of(page))
    matches = [start] if start in spans else [span for span in spans if span.startswith(start)]
    assert len(matches) == 1, f"{page} has {matches} for {start!r}"
    return filled(matches[0], placeholders)


def commands(text):
    """The lines of a block of shell commands, less their comments."""
    return [re.sub(r"\s+# .*", "", line) for line in text.splitlines()]


def settings(text, **names):
    """What a config file with this text sets, by section."""
    config = Config()
    exec(text, {"c": config, **names})
    return {section: dict(values) for section, values in config.items()}


def offered(message):
    """The one command that a message offers."""
    (command,) = QUOTED.findall(message)
    return command
