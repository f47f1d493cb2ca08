"""The process that serves one board.

It runs in the user's Python (3.9 or newer), where this package may not be installed. So it
imports its own modules relatively, and otherwise only the standard library, `tensorboard`
and what `tensorboard` depends on.
"""
