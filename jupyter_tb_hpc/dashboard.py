"""The Runs dashboard's built script, and the page that makes a snapshot of it."""

import functools
from pathlib import Path

SCRIPT = Path(__file__).with_name("built") / "runs.js"
# The policy holds the promise that a snapshot fetches nothing.
BEFORE_DATA = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'">
<title>Runs</title>
<body>
<noscript>This page needs JavaScript. Save it, and open it in a browser.</noscript>
<script type="application/json" id="snapshot">"""


@functools.cache
def script() -> str:
    return SCRIPT.read_text("utf-8")


def around_snapshot() -> tuple[str, str]:
    """What comes before a snapshot's data, and what after."""
    return BEFORE_DATA, f'</script>\n<script type="module">{script()}</script>\n'
