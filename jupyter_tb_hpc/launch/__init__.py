"""Starting a worker, here or inside a job, and talking to it."""
