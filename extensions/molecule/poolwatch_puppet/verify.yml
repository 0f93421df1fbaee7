---
- name: Verify poolwatch_puppet
  hosts: ap2
  gather_facts: false
  tasks:
    - name: Read Puppet's state
      puppet_info:
      register: puppet

    - name: The agent is disabled, and only the named entry is gone
      ansible.builtin.assert:
        that: puppet.present and not puppet.enabled and puppet.cron | map(attribute='name') | list == ['backup']
        fail_msg: Puppet's state is {{ puppet }}
