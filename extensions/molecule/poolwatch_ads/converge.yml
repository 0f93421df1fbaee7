---
- name: Apply poolwatch_ads by itself
  hosts: cm
  gather_facts: false
  roles:
    - poolwatch_ads
