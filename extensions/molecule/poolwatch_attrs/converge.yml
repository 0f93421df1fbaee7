---
- name: Apply poolwatch_attrs by itself
  hosts: condor_access_points:condor_execute_points
  gather_facts: false
  roles:
    - poolwatch_attrs
