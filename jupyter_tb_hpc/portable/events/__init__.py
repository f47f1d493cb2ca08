"""Reads event files, quickly and in bounded memory. Knows no HTTP, board or Jupyter.

records -> layout, templates, outline, values -> decoder    from bytes to rows
series -> summary -> excerpts, index                        what is kept of one file
assembly -> runs, thinning -> logset -> export              runs, put together from files
"""
