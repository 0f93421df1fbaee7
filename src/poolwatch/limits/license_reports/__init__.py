"""Read a licence server's report, in each vendor's format."""
