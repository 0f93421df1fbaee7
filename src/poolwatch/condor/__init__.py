"""The only code that talks to HTCondor. It takes and returns plain Python values."""
