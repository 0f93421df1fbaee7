---
- name: Plan
  ansible.builtin.import_playbook: parts/plan.yml

- name: Read what Puppet set up
  hosts: condor_central_managers:condor_access_points:condor_execute_points
  gather_facts: false
  become: true
  ignore_unreachable: true
  vars:
    __poolwatch_puppet_access_points: "{{ groups.condor_access_points | default([]) }}"
    __poolwatch_puppet_execute_points: "{{ groups.condor_execute_points | default([]) }}"
  tasks:
    - name: Write the equivalent variables
      ansible.builtin.import_role:
        name: poolwatch_puppet
        tasks_from: read

- name: Go forward, if the admin has chosen a way
  ansible.builtin.import_playbook: parts/handover.yml
  when: poolwatch_puppet_mode | default('report') != 'report'
