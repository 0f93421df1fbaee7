---
# The test pool that `make demo` boots.
condor_central_managers:
  hosts:
    cm:
condor_access_points:
  hosts:
    ap1:
    ap2:
condor_execute_points:
  hosts:
    ep1:
