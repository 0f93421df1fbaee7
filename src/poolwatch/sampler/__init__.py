"""Runs beside a user's job, on a node that is not ours: Python 3.6 and its standard library, and nothing else.

It must start in milliseconds and stay small, so it imports no module that is written in Python but `os`.
"""
