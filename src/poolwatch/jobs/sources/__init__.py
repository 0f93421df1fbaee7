"""Where jobs come from: a schedd's queue and history, event logs, and the files that people save."""
