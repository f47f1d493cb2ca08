"""What a board is, its life cycle, and its saved record."""
