"""The only way to a job's ad or events, and what all commands take them to mean."""
