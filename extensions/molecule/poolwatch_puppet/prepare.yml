---
- name: Let Puppet manage a host
  hosts: ap2
  gather_facts: false
  tasks:
    - name: Puppet has made two cron entries
      ansible.builtin.command:
        argv: [puppet, apply, -e, "cron { ['old ads', 'backup']: command => '/bin/true' }"]
      changed_when: true
