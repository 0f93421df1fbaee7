---
- name: Verify poolwatch_limits
  hosts: cm
  gather_facts: false
  tasks:
    - name: The volume is probed and its limit applied
      ansible.builtin.command: poolwatch limits {{ item }}
      loop: [publish, apply]
      changed_when: false

    - name: The running negotiator has the free space less the reserve
      ansible.builtin.command: poolwatch limits explain scratch --json
      register: explained
      changed_when: false
      until: (explained.stdout | from_json).limits[0].in_force == 900
      retries: 10
      delay: 1
