"""`dag report`: work out what happened to each node, and what to request."""
