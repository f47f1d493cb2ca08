"""Reads event files for TensorBoard: quickly, in bounded memory, and only when asked.

sources -> tree -> records -> scalars, heads, values -> series -> contents -> run
-> library -> provider
"""
