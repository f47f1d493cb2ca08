"""The Pythons that a board can run in."""
