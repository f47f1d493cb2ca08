"""`jupyter tb-hpc`: one file for each command."""
