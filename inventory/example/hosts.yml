---
# Copy this directory and put your own hosts in it. These three groups are all that poolwatch needs.
# A host may be in several.
condor_central_managers:
  hosts:
    cm[1:2].example.org:
condor_access_points:
  hosts:
    ap[01:20].example.org:
condor_execute_points:
  children:
    rack4:
      hosts:
        ep[0001:0040].example.org:
    gpu_nodes:
      hosts:
        gpu[01:08].example.org:
