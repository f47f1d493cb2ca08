"""Reads event files for TensorBoard: quickly, in bounded memory, and only when asked.

sources -> tree -> records -> scalars, values -> series -> run -> library -> provider
"""
