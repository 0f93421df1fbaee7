---
- name: Apply poolwatch_limits by itself
  hosts: cm:ep1
  gather_facts: false
  roles:
    - role: poolwatch_limits
      poolwatch_limits_probe: "{{ inventory_hostname == 'cm' }}"
      poolwatch_limits_volumes:
        - {name: scratch, path: /shared/volume1, unit: MiB, reserve: 100M}
