---
- name: Find the hosts that probe a limit now, whatever the inventory says
  hosts: condor_central_managers
  gather_facts: false
  become: true
  tasks:
    - name: Ask the collector for their heartbeats
      condor_ad_check:
        type: PoolwatchHeartbeat
        constraint: InventoryName > ""
        attributes: [InventoryName]
      check_mode: true
      ignore_unreachable: "{{ __poolwatch_pool is defined }}"  # in a deploy, the next play stops the whole run for it
      register: __poolwatch_beats
      failed_when: __poolwatch_beats is failed and __poolwatch_pool is not defined  # likewise

    - name: They have a group, with the central managers
      ansible.builtin.add_host:
        name: "{{ item }}"
        groups: __poolwatch_cron_hosts
      loop: >-
        {{ ansible_play_hosts | map('extract', hostvars, ['__poolwatch_beats', 'ads']) | map('default', []) | flatten
           | map(attribute='InventoryName') | intersect(groups.all) + [inventory_hostname] }}
      changed_when: false
