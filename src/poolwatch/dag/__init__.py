"""Monitor every job of an existing DAG: submit it, record it, and report on it."""
