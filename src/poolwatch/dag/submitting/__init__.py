"""`dag submit`: tag a DAG's jobs for the wrapper, and start its recorder."""
