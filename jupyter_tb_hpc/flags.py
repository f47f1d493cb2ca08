"""TensorBoard flags: which are dropped, which refused, and one spelling for the rest.

The worker's TensorBoard judges the values, since plugins add flags that we cannot know.
"""

import re

from .errors import RefusedError

# Site guides are full of these. They ask for a port, which a board never has.
IGNORED = {
    "bind_all",
    "extra_data_server_flags",
    "grpc_creds_type",
    "host",
    "load_fast",
    "path_prefix",
    "port",
    "reload_task",
    "reuse_port",
}
SOURCES = {"logdir", "logdir_spec"}
# With these TensorBoard prints and exits, so they open no board.
ONE_OFF = {"help", "helpfull", "helpshort", "inspect", "event_file", "version", "version_tb"}
# These would read from somewhere that the site's policy has not seen.
OTHER_INPUTS = {"db", "db_import", "flagfile", "grpc_data_provider"}
PASSED_ON = {
    "detect_file_replacement",
    "generic_data",
    "max_reload_threads",
    "purge_orphaned_data",
    "reload_interval",
    "reload_multifile",
    "reload_multifile_inactive_secs",
    "samples_per_plugin",
    "tag",
    "window_title",
}
KNOWN = IGNORED | SOURCES | ONE_OFF | OTHER_INPUTS | PASSED_ON
SWITCHES = {"bind_all", "db_import"} | ONE_OFF - {"event_file"}
FLAG = re.compile(r"--?([A-Za-z_][\w.-]*)(?:=(.*))?", re.DOTALL)


def full_name(name: str) -> str:
    """Complete a flag's name, since TensorBoard takes any unambiguous start of one."""
    longer = [known for known in KNOWN if known.startswith(name)]
    return longer[0] if len(longer) == 1 else {"h": "help"}.get(name, name)


def parse_flags(args: list[str]) -> dict[str, str | None]:
    """Each flag's value, None for a switch. As in TensorBoard, the last mention wins."""
    flags: dict[str, str | None] = {}
    words = list(args)
    while words:
        word = words.pop(0)
        match = FLAG.fullmatch(word)
        if match is None:
            raise RefusedError(f"{word!r} is not a flag. Write flags as --name=value.")
        name = full_name(match[1])
        value = match[2]
        if value is None and name not in SWITCHES and words:
            is_value = not FLAG.fullmatch(words[0]) or (name in SOURCES and words[0][1] != "-")
            value = words.pop(0) if is_value else None
        flags[name] = value
    return flags


def spelled(flags: dict[str, str | None]) -> list[str]:
    """Write flags as arguments, sorted, and with `=` before each value."""
    pairs = sorted(flags.items())
    return [f"--{name}" if value is None else f"--{name}={value}" for name, value in pairs]


def clean_flags(args: list[str]) -> tuple[list[str], list[str]]:
    """The flags to pass on, in one spelling and order, and warnings about those dropped."""
    flags = parse_flags(args)
    for name in flags:
        if name in SOURCES:
            raise RefusedError(f"--{name} is not taken as a flag. Give it as a log directory.")
        if name in ONE_OFF:
            raise RefusedError(
                f"--{name} opens no board. Run `tensorboard --{name}` in a terminal."
            )
        if name in OTHER_INPUTS:
            raise RefusedError(f"--{name} is not supported: boards read log directories. Drop it.")
    dropped = ", ".join(f"--{name}" for name in sorted(flags.keys() & IGNORED))
    warning = f"Ignored {dropped}: boards open no port, and are reached through Jupyter."
    kept = {name: value for name, value in flags.items() if name not in IGNORED}
    return spelled(kept), [warning] if dropped else []
