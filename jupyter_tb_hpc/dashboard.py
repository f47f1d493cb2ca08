"""The scripts that labextension/bundle.mjs builds, and the page that makes a snapshot of Runs."""

import functools
from pathlib import Path

BUILT = Path(__file__).with_name("built")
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
def built_script(name: str) -> str:
    return (BUILT / name).read_text("utf-8")


def around_snapshot() -> tuple[str, str]:
    """Return the HTML that comes before a snapshot's data, and the HTML after it."""
    script = built_script("snapshot.js")
    return BEFORE_DATA, f"</script>\n<script>{script}</script>\n"
