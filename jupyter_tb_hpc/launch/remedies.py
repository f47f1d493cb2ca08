"""From a worker's end and its output to one sentence of cause and one of remedy."""

import re

REMEDIES = [
    (
        r"Descriptors cannot (not )?be created directly|protobuf\S*\.VersionError"
        r"|cannot import name '\w+' from 'google\.protobuf",
        "The protobuf package does not match this TensorBoard. In its environment, run "
        "`pip install --upgrade tensorboard protobuf`.",
    ),
    (
        r"np\.(string|unicode)_",
        "This TensorBoard is too old for NumPy 2. In its environment, run "
        "`pip install --upgrade tensorboard`.",
    ),
    (
        r"No module named '?tensorboard\b",
        "This environment has no TensorBoard. Run `pip install tensorboard` there, or pick "
        "another environment.",
    ),
    (
        r"cannot load the module",
        "The module is unknown or would not load. Look for it with `module spider`, and tell "
        "your admin.",
    ),
    (r"the setup line failed", "Pick another environment, and tell your admin."),
    (r"need Python 3\.9", "Pick an environment with a newer Python."),
    (
        r"exec\w*(\(\))?: .*(not found|No such file)",
        "That program is not on the node where the board runs. Pick another environment.",
    ),
    (
        r"can't start new thread|[Cc]annot fork|fork: |pthread_create",
        "You are at your limit of processes and threads (`ulimit -u`). End some, then restart.",
    ),
]
ERROR_LINE = re.compile(r"^\S*(Error|Exception)\b|error:|not found", re.IGNORECASE)


def explain(ending: str, output: str, was_serving: bool = False) -> str:
    """Give the cause of a worker's end, and a remedy. `ending` continues "The worker".

    Once a worker has served, its output is old news, and says nothing of its end.
    """
    if was_serving:
        hint = " The node may have run out of memory." if "SIGKILL" in ending else ""
        return f"The worker {ending}.{hint} Restart the board to try again."
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    error_lines = [line for line in lines if ERROR_LINE.search(line)] or lines
    cause = f": {error_lines[-1][:300].rstrip('.')}" if error_lines else ""
    remedy = next(
        (remedy for pattern, remedy in REMEDIES if re.search(pattern, output)),
        "See the board's log, then restart it.",
    )
    return f"The worker {ending}{cause}. {remedy}"
