"""Custom ads that count the jobs of a pool's schedds and CEs."""
