"""What the Runs dashboard shows: one row for each training, its status, and its curves."""
