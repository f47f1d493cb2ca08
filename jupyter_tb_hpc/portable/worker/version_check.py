"""Imported first, so that an old Python gets a sentence instead of a syntax error."""

import sys

if sys.version_info < (3, 9):  # noqa: UP036
    sys.exit("Error: boards need Python 3.9 or newer, but this is " + sys.version.split()[0])
