"""`%tensorboard`, and `tensorboard` in a terminal: the stand-ins that run in place of the real
program, their arguments, and the stock TensorBoards that they may find.

The magic runs $TENSORBOARD_BINARY and frames $TENSORBOARD_PROXY_URL, and the server sets both.

`connection`, `real`, `standin` and `terminal` are copied out and run by any Python 3.9 or newer,
so they import only the standard library and each other.
"""
