"""The process that serves one board: TensorBoard's app, its plugins, and refreshing."""
