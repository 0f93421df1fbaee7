"""Measure a volume or a licence server, and work out its limit."""
