---
- name: Apply poolwatch_puppet by itself
  hosts: ap2
  gather_facts: false
  roles:
    - role: poolwatch_puppet
      poolwatch_puppet_mode: take_over
      poolwatch_puppet_remove_cron: [old ads]
      poolwatch_puppet_output: "{{ lookup('env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/variables.yml"
