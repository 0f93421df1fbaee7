"""The files that poolwatch keeps beside a DAG."""
