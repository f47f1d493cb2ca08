"""What the tests and the benchmarks share."""

import os

# uv installs without compiling, so each Python that we start must keep what it compiles on import.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
