---
- name: Plan
  ansible.builtin.import_playbook: parts/plan.yml

- name: Verify the execute points
  hosts: condor_execute_points
  gather_facts: false
  become: true
  tasks:
    - name: Find the slot attributes in the collector
      ansible.builtin.import_role:
        name: poolwatch_attrs
        tasks_from: verify_slot
      tags: [attrs]

- name: Verify the access points
  hosts: condor_access_points
  gather_facts: false
  become: true
  tasks:
    - name: Try a job
      ansible.builtin.import_role:
        name: poolwatch_attrs
        tasks_from: verify_history
      tags: [attrs]

- name: Verify the cron jobs
  ansible.builtin.import_playbook: parts/verify_cron.yml
