"""Reads event files, quickly and in bounded memory. Knows no HTTP, board or Jupyter."""
