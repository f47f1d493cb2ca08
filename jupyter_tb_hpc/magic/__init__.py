"""`%tensorboard`, and `tensorboard` in a terminal: the stand-ins that run in place of the real
program, their arguments, and the stock TensorBoards that they may find.

`connection`, `real`, `standin` and `terminal` are copied out and run by any Python 3.9 or newer,
so they import only the standard library and each other.
"""
