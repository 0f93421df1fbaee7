"""`poolwatch pool`: what is idle, and why."""
