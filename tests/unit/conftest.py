import os

from hypothesis import settings

os.environ["CONDOR_CONFIG"] = "ONLY_ENV"  # the bindings parse expressions here, and reach no daemon

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")
