"""The bash script that loads modules and runs a site's setup line before starting Python.

It is always bash, whatever the user's login shell. A tcsh user's Jupyter has no exported
`module` function, and a login shell would reset PATH, so the script finds `module` itself.
"""

import shlex
import sys

FIND_MODULE_COMMAND = """
if ! type module >/dev/null 2>&1; then
  for file in "$MODULESHOME/init/bash" /etc/profile.d/*lmod.sh /etc/profile.d/*modules.sh; do
    if [ -r "$file" ]; then . "$file"; break; fi
  done
fi
if ! type module >/dev/null 2>&1 && [ -n "$LMOD_CMD" ]; then
  module() { eval "$("$LMOD_CMD" bash "$@")"; }
fi
"""
# `type` words its answer differently for a program that has been run, until `hash -r`.
CHOOSE_PYTHON = """
hash -r 2>/dev/null || true
if [ "$(type python3 2>&1)" != "$tb_python3" ]; then tb_python=python3
elif [ "$(type python 2>&1)" != "$tb_plain" ]; then tb_python=python
else tb_python={unchanged}; fi
"""
# A module for a container defines its Python as a function or an alias, which `exec` passes over.
RUN_PYTHON = """
exec <&8 >&9 8<&- 9>&-
case $(type -t "$tb_python") in
  function | alias) eval "$tb_python"' "${tb_arguments[@]}"' ;;
  *) exec "$tb_python" "${tb_arguments[@]}" ;;
esac
"""


def script(modules: list[str], setup: str, python: str | None) -> str:
    """The script's text. Without `python`, it runs the one that the modules or setup provide."""
    lines = [
        # Nothing here may read the worker's stdin, or print among its frames.
        "exec 8<&0 9>&1 </dev/null >&2; unset TB_HPC_SETUP",
        'tb_arguments=("$@"); set --',
        "shopt -s expand_aliases",
        "tb_python3=$(type python3 2>&1); tb_plain=$(type python 2>&1)",
        FIND_MODULE_COMMAND,
    ]
    for name in map(shlex.quote, modules):
        lines.append(
            f"module load {name} || {{ echo Error: cannot load the module {name}; exit 1; }}"
        )
    if setup:
        lines.append(
            f"eval {shlex.quote(setup)} || {{ echo Error: the setup line failed; exit 1; }}"
        )
    if python:
        lines.append(f"tb_python={shlex.quote(python)}")
    else:
        lines.append(CHOOSE_PYTHON.format(unchanged=shlex.quote(sys.executable)))
    lines.append(RUN_PYTHON)
    return "\n".join(lines)
