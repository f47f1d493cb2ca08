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
    """Refuse text with a character that no path can hold."""
    try:
        valid = b"\0" not in os.fsencode(text)
    except UnicodeEncodeError:
        valid = False
    if not valid:
        raise RefusedError(f"{text[:200]!a} holds a character that no path can. Type it again.")


def unwrapped(text: str) -> str:
    """Remove the spaces and quotes around a pasted path."""
    text = text.strip(PADDING)
    return text[1:-1] if len(text) > 1 and text[0] + text[-1] in QUOTES else text


def expanded(text: str, variables: Mapping[str, str]) -> str:
    """Expand `~`, variables and a file:// address. Refuses what cannot be expanded."""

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


def variables_in(text: str) -> list[str]:
    """The names of the variables that a path uses."""
    return [bare or braced for bare, braced in VARIABLE.findall(text)]


class RootPolicy:
    """The site's `allowed_roots`. If that option is `broken`, nothing is allowed.

    In the site's directories, the variable named `job_variable` stands for a job's number.
    """

    def __init__(
        self, root: str, allowed_roots: list[str], broken: bool = False, job_variable: str = ""
    ) -> None:
        self.root = root
        self._patterns = allowed_roots
        self._broken = broken
        self._job_variable = job_variable

    def unset_in(self, patterns: Iterable[str]) -> list[str]:
        """A sentence for each variable that a site's directories need, and Jupyter lacks."""
        names = [name for pattern in patterns for name in variables_in(pattern)]
        return [
            f"${name} is not set in Jupyter's environment. Ask your admin to pass it on."
            for name in dict.fromkeys(names)
            if not os.environ.get(name) and name != self._job_variable
        ]

    def place(self, pattern: str, job_number: str | None = None) -> str:
        """Turn a configured directory into a path. With an unset variable, it matches nothing."""
        if is_url(pattern):
            return pattern.rstrip("/")
        variables = {**os.environ, self._job_variable: job_number} if job_number else os.environ
        try:
            return os.path.join(self.root, expanded(pattern, variables))
        except RefusedError:
            return os.path.join(self.root, pattern)

    def roots(self, job_number: str | None = None) -> list[str]:
        """The allowed roots as real paths. An empty list allows everything."""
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
                raise NotAllowedError(" ".join([refusal, *self.unset_in(self._patterns)]))
        return roots


def leads_to_allowed(path: str, roots: list[str]) -> bool:
    """Whether `path` is in an allowed root, or on the way to one."""
    return not roots or is_within(path, roots) or any(is_within(root, [path]) for root in roots)


def canonical(path: str) -> str:
    return path.rstrip("/") if is_url(path) else os.path.realpath(path)


def as_on_disk(path: str) -> str:
    """Find the spelling that exists: shells add backslashes, and accents have two forms."""
    if (path.isascii() and "\\" not in path) or os.path.lexists(path):
        return path
    spelled = "/"
    for name in path.split("/"):
        plain = ESCAPE.sub(r"\1", name)
        spellings = [name, plain, *(unicodedata.normalize(form, plain) for form in FORMS)]
        present = (s for s in spellings if os.path.lexists(os.path.join(spelled, s)))
        spelled = os.path.join(spelled, next(present, name.replace("\\ ", " ")))
    return spelled


def names_event_files(path: str) -> bool:
    """Whether `path` is an event file that exists, or a glob of event files."""
    name = os.path.basename(path)
    if split_pattern(path)[1]:
        return name.startswith("events.out.")
    return is_event_file(name) and not is_url(path) and os.path.isfile(path)


def resolve(text: str, cwd: str, variables: Mapping[str, str], policy: RootPolicy) -> str:
    """Resolve a directory, glob or URL. A name that exists just as it was typed is not expanded."""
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
    """Resolve a path on a job's node, by its text alone, since we cannot look there."""
    path = expanded(unwrapped(text), variables)
    if is_url(path):
        raise RefusedError(f"{path} is not on the job's node. Open it without a job.")
    path = os.path.normpath(os.path.join(cwd, path))
    return os.path.dirname(path) if os.path.basename(path).startswith("events.out.") else path
