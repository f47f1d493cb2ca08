"""Reads event files, quickly and in bounded memory. Knows no HTTP, board or Jupyter.

The unit is the event file. It only grows, so its summary only grows, and summaries share nothing.
So files are read in parallel, a summary can be saved, and putting runs together destroys nothing.

scan/, values                                  turn bytes into rows
series, summary, excerpts, index               hold what is kept of one file
attempts, assembly, runs, thinning             put runs together from files
logset, kept, export                           serve all the runs of a board
"""
