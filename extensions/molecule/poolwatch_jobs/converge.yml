---
- name: Apply poolwatch_jobs by itself
  hosts: cm:ap1
  gather_facts: false
  roles:
    - role: poolwatch_jobs
      poolwatch_jobs_stalled: "{{ inventory_hostname == 'cm' }}"
