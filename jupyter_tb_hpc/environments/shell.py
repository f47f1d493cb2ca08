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


def script(modules: list[str], setup: str, python: str | None) -> str:
    lines = [
        # Nothing here may read the worker's stdin, or print among its frames.
        "exec 8<&0 9>&1 </dev/null >&2; unset TB_HPC_SETUP",
        'tb_arguments=("$@"); set --',
        "tb_python_before=$(command -v python3 python)",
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
        lines.append(
            'if [ "$(command -v python3 python)" = "$tb_python_before" ]; '
            f"then tb_python={shlex.quote(sys.executable)}; "
            "else tb_python=$(command -v python3 || command -v python); fi"
        )
    lines.append('exec "$tb_python" "${tb_arguments[@]}" <&8 >&9 8<&- 9>&-')
    return "\n".join(lines)
