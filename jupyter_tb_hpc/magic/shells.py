"""What the shell of a Jupyter terminal is given, with no change to any dotfile.

A typed `tensorboard` must lead to the stand-in, and `jupyter tb-hpc` must be found. Login files
often set PATH anew, so Jupyter's folder is added after they have run. It has to be on PATH itself,
because `exec` and the steps of a job's script pass over functions and aliases.
"""

import os
import shlex

from . import programs

# Functions are on one line, since they travel in variables to scripts and jobs.
# There, this one runs the real program.
TENSORBOARD_FUNCTION = (
    '{{ case $- in *i*) if [ -O {typed} ]; then {typed} "$@"; return; fi; '
    "echo 'Jupyter is not on this node, so this is the real TensorBoard. "
    "Other users can read its port.' >&2;; esac; "
    'command tensorboard "$@"; }}'
)
EXTEND_PATH = "case :$PATH: in *:{folder}:*) ;; *) PATH=$PATH:{folder};; esac"
# For a bash whose dotfiles replace PROMPT_COMMAND. Any other drops it at its first prompt.
JUPYTER_FUNCTION = '{{ : tb-hpc-fallback; {extend_path}; command jupyter "$@"; }}'
DROP_JUPYTER_FUNCTION = "case $(declare -f jupyter) in *tb-hpc-fallback*) unset -f jupyter;; esac"
ZSHENV = """{restore}
[ -r "${{ZDOTDIR:-$HOME}}/.zshenv" ] && . "${{ZDOTDIR:-$HOME}}/.zshenv"
if [[ -o interactive ]]; then
  function tensorboard {function}
  function _tb_hpc_extend_path {{ {extend_path}; }}
  precmd_functions+=(_tb_hpc_extend_path)
fi
"""
# The first line is for a bash or zsh that a login file has started in place of tcsh.
TCSHRC = """test "$?tcsh" = 1 || return 0
if ( "`alias tensorboard`" == "" ) alias tensorboard {stand_in}
set path = ( $path:q {folder} )
"""


def shell_name(shell_command: list[str]) -> str:
    return os.path.basename(shell_command[0]) if shell_command else ""


def tensorboard_function(runtime: str) -> str:
    typed = os.path.join(runtime, "terminal/typed")
    return TENSORBOARD_FUNCTION.format(typed=shlex.quote(typed))


def extend_path() -> str:
    return EXTEND_PATH.format(folder=shlex.quote(programs.folder()))


def startup_files(runtime: str) -> dict[str, str]:
    """The texts that zsh and tcsh read, by their paths in the runtime directory."""
    before = os.environ.get("ZDOTDIR")
    zshenv = ZSHENV.format(
        restore=f"ZDOTDIR={shlex.quote(before)}" if before else "unset ZDOTDIR",
        function=tensorboard_function(runtime),
        extend_path=extend_path(),
    )
    stand_in = shlex.quote(os.path.join(runtime, "bin/tensorboard"))
    # It is quoted twice, since tcsh reads an alias when it is defined and again when it is used.
    tcshrc = TCSHRC.format(stand_in=shlex.quote(stand_in), folder=shlex.quote(programs.folder()))
    return {"terminal/.zshenv": zshenv, "terminal/tcshrc": tcshrc}


def bash_function(name: str, body: str) -> dict[str, str]:
    # The second name is what the bash of older Red Hat systems looks for.
    return dict.fromkeys([f"BASH_FUNC_{name}%%", f"BASH_FUNC_{name}()"], f"() {body}")


def prompt_command() -> str:
    """What bash runs before each prompt. It keeps `$?`, which the user's own prompt may show."""
    steps = shlex.quote(f"{extend_path()}; {DROP_JUPYTER_FUNCTION};")
    ours = f'eval {steps} "(exit $?)"'
    inherited = os.environ.get("PROMPT_COMMAND")
    return f"{ours}; {inherited}" if inherited else ours


def terminal_variables(runtime: str, shell_command: list[str]) -> dict[str, str]:
    """The variables to start a shell with. A function wins over whatever is later put on PATH."""
    variables = bash_function("tensorboard", tensorboard_function(runtime))
    shell = shell_name(shell_command)
    if shell == "bash":
        variables |= bash_function("jupyter", JUPYTER_FUNCTION.format(extend_path=extend_path()))
        variables["PROMPT_COMMAND"] = prompt_command()
    elif shell == "zsh":
        variables["ZDOTDIR"] = os.path.join(runtime, "terminal")
    else:
        variables["PATH"] = os.pathsep.join([os.path.join(runtime, "bin"), *os.get_exec_path()])
    return variables


def first_input(runtime: str, shell_command: list[str]) -> str:
    """What to type into a new terminal. No variable makes tcsh run anything after its dotfiles."""
    if shell_name(shell_command) not in ("tcsh", "csh"):
        return ""
    return f"source {shlex.quote(os.path.join(runtime, 'terminal/tcshrc'))}\n"
