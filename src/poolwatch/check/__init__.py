"""`poolwatch check`: what would become of a submit file."""
