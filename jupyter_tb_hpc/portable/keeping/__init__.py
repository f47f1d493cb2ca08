"""Keeps a copy of logs that will be wiped. It needs only the standard library."""
