"""A real HTCondor pool in containers, for the demo, the tests and the benchmarks."""
