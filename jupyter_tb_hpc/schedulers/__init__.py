"""What we ask of a batch scheduler, and Slurm's answers."""
