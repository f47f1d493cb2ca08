"""What differs from one cluster to the next: environments, Slurm, and the doctor."""
