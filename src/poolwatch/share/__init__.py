"""`poolwatch share`: who has the pool, and who is next."""
