"""What `limits explain` shows."""
