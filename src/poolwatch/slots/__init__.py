"""What machines have, what is claimed, how jobs fit, and who has what share."""
