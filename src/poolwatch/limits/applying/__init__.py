"""Give the limits to this central manager's negotiator."""
