"""Concurrency limits that follow free disk space and FlexLM licences."""
