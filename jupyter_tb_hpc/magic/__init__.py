"""`%tensorboard`: its arguments, the stand-in that it runs, and the stock TensorBoards it may find.

`connection` and `standin` are copied out and run by any Python 3.9 or newer, so they import
only the standard library and each other.
"""
