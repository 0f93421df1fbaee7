"""`dag record`: follow a DAG's jobs, and write down what they used."""
