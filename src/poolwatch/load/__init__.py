"""What each job is really doing: its live load, whether it has stalled, and the slots it ran on."""
