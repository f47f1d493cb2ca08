"""Resolving what a user typed, and finding log directories."""
