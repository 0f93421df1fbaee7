---
- name: Apply poolwatch_agent by itself
  hosts: cm
  gather_facts: false
  roles:
    - poolwatch_agent
