"""Every output is a function of a result, and sees nothing else."""
