"""Monitoring for an HTCondor pool, with the collector as its store."""

__version__ = "0.3.0"
