"""Names and walks log directories. Standard library only, since Jupyter uses it too."""
