"""From typed or pasted text to one canonical path. Touches the file system: use a thread."""

import os
import re
import stat
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Literal
from urllib.parse import unquote_to_bytes

from ..errors import NotAllowedError, RefusedError
from ..portable.logtree.files import is_event_file
from ..portable.logtree.sources import is_url, is_within, split_pattern

FILE_URL = re.compile(r"file://(?:localhost)?(/.*)", re.DOTALL | re.IGNORECASE)
VARIABLE = re.compile(r"(?<!\\)\$(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\})", re.ASCII)
# What editors, chat programs and web pages leave around a copied path.
PADDING = " \t\r\n\u00a0\u200b\u200e\u200f\u202a\u202c\u3000\ufeff"
ESCAPE = re.compile(r"\\(\W)")
FORMS: tuple[Literal["NFC", "NFD"], ...] = ("NFC", "NFD")
QUOTES = {'""', "''", "``", "\u201c\u201d", "\u2018\u2019"}


def check_text(text: str) -> None:
    try:
        valid = b"\0" not in os.fsencode(text)
    except UnicodeEncodeError:
        valid = False
    if not valid:
        raise RefusedError(f"{text[:200]!a} holds a character that no path can. Type it again.")


def unwrapped(text: str) -> str:
    text = text.strip(PADDING)
    return text[1:-1] if len(text) > 1 and text[0] + text[-1] in QUOTES else text


def expanded(text: str, variables: Mapping[str, str]) -> str:
    def value(match: re.Match[str]) -> str:
        name = match[1] or match[2]
        if not variables.get(name):
            raise RefusedError(
                f"The variable ${name} is not set here. Write the path out, or set the variable "
                "before Jupyter starts."
            )
        return variables[name]

    if not text.strip(PADDING):
        raise RefusedError(
            "The log directory is empty. Type a path, such as logs or $SCRATCH/runs."
        )
    if match := FILE_URL.fullmatch(text):
        path = os.fsdecode(unquote_to_bytes(os.fsencode(match[1])))
        check_text(path)
        return path
    if text.lower().startswith("file://"):
        raise RefusedError(f"{text} names another host. Write file:///path, or just the path.")
    text = os.path.expanduser(text)
    if text.startswith("~"):
        raise RefusedError(f"There is no user {text[1:].split('/')[0]!r}. Write the path out.")
    return VARIABLE.sub(value, text)


def unset_in(patterns: Iterable[str]) -> list[str]:
    """A sentence for each variable that a site's directories need, and Jupyter lacks."""
    names = [a or b for pattern in patterns for a, b in VARIABLE.findall(pattern)]
    return [
        f"${name} is not set in Jupyter's environment. Ask your admin to pass it on."
        for name in dict.fromkeys(names)
        if not os.environ.get(name) and name != "SLURM_JOB_ID"
    ]


class RootPolicy:
    """The site's `allowed_roots`. If that option is `broken`, nothing is allowed."""

    def __init__(self, root: str, allowed_roots: list[str], broken: bool = False) -> None:
        self.root, self._patterns, self._broken = root, allowed_roots, broken

    def place(self, pattern: str, job_number: str | None = None) -> str:
        """A configured directory as a path. With an unset variable, one that matches nothing."""
        if is_url(pattern):
            return pattern.rstrip("/")
        variables = {**os.environ, "SLURM_JOB_ID": job_number} if job_number else os.environ
        try:
            return os.path.join(self.root, expanded(pattern, variables))
        except RefusedError:
            return os.path.join(self.root, pattern)

    def roots(self, job_number: str | None = None) -> list[str]:
        if self._broken:
            raise NotAllowedError(
                "The site's `allowed_roots` option is invalid, so no board may open. Ask your "
                "admin to look at Jupyter's log."
            )
        return [canonical(self.place(pattern, job_number)) for pattern in self._patterns]

    def check(self, paths: list[str], job_number: str | None = None) -> list[str]:
        """Refuse any path outside the allowed roots, and return those roots."""
        roots = self.roots(job_number)
        for path in paths if roots else []:
            climbs = is_url(path) and ".." in path.split("/")
            if climbs or not is_within(canonical(path), roots):
                pairs = zip(self._patterns, roots, strict=True)
                places = [pattern if VARIABLE.search(root) else root for pattern, root in pairs]
                refusal = (
                    f"{path} is outside the places where this site allows boards "
                    f"(allowed_roots): {', '.join(places)}. Keep your logs in one of those."
                )
                raise NotAllowedError(" ".join([refusal, *unset_in(self._patterns)]))
        return roots


def leads_to_allowed(path: str, roots: list[str]) -> bool:
    """Whether `path` is in an allowed root, or on the way to one."""
    return not roots or is_within(path, roots) or any(is_within(root, [path]) for root in roots)


def canonical(path: str) -> str:
    return path.rstrip("/") if is_url(path) else os.path.realpath(path)


def as_on_disk(path: str) -> str:
    """Shells put backslashes into a copied path, and an accent can be one character or two."""
    if (path.isascii() and "\\" not in path) or os.path.lexists(path):
        return path
    found = "/"
    for name in path.split("/"):
        plain = ESCAPE.sub(r"\1", name)
        spellings = [name, plain, *(unicodedata.normalize(form, plain) for form in FORMS)]
        present = (s for s in spellings if os.path.lexists(os.path.join(found, s)))
        found = os.path.join(found, next(present, name.replace("\\ ", " ")))
    return found


def names_event_files(path: str) -> bool:
    """One that exists, or a glob of them."""
    name = os.path.basename(path)
    if split_pattern(path)[1]:
        return name.startswith("events.out.")
    return is_event_file(name) and not is_url(path) and os.path.isfile(path)


def resolve(text: str, cwd: str, variables: Mapping[str, str], policy: RootPolicy) -> str:
    """A directory, glob or URL. A name that exists as it was typed is taken at its word."""
    for literal in (text, unwrapped(text)):
        if literal and os.path.lexists(path := os.path.join(cwd, literal)):
            break
    else:
        path = expanded(unwrapped(text), variables)
        path = path if is_url(path) else as_on_disk(os.path.join(cwd, path))
    if names_event_files(path):
        path = os.path.dirname(path)
    path = canonical(path)
    policy.check([path])
    if not is_url(path):
        check_directory(path)
    return path


def check_directory(path: str) -> None:
    try:
        is_directory = stat.S_ISDIR(os.stat(path).st_mode)
    except FileNotFoundError:
        return  # training may not have begun
    except OSError as error:
        raise RefusedError(
            f"Cannot read {path[:500]}: {error.strerror}. Check the path."
        ) from error
    if not is_directory:
        raise RefusedError(f"{path} is a file, but not an event file. Give the logs' directory.")
    if not os.access(path, os.R_OK | os.X_OK):
        raise RefusedError(f"Cannot read {path}: Permission denied. Ask its owner for access.")


def resolve_elsewhere(text: str, cwd: str, variables: Mapping[str, str]) -> str:
    """The same for a path on a job's node, where we cannot look."""
    path = expanded(unwrapped(text), variables)
    if is_url(path):
        raise RefusedError(f"{path} is not on the job's node. Open it without a job.")
    path = os.path.normpath(os.path.join(cwd, path))
    return os.path.dirname(path) if os.path.basename(path).startswith("events.out.") else path
