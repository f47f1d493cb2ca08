"""Names of folders that a shell, a glob, a page or `--logdir_spec` would take for more."""

import os

ODD_NAMES = [
    "-leading",
    "<img src=x onerror=alert(1)>",
    "lr=0.1,bs=32",
    "a:b",
    "#1 100%25",
    "[x]",
    "r\u00e9sum\u00e9 \u5b9f\u9a8c",
    os.fsdecode(b"caf\xe9"),
    "$(touch pwned); `touch pwned` $HOME",
    " two  spaces ",
]
