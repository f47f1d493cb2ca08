"""Code that runs in the user's Python (3.9 or newer), where this package may not be installed.

It goes whole through a scheduler's pipe. So it imports its own modules relatively, and otherwise
only the standard library, `tensorboard` and what `tensorboard` depends on.
"""
