"""`poolwatch account`: who used the pool, month by month."""
