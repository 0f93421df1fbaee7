---
- name: Verify the execute points
  hosts: condor_execute_points
  gather_facts: false
  become: true
  tasks:
    - name: Find the slot attributes in the collector
      ansible.builtin.import_role:
        name: poolwatch_attrs
        tasks_from: verify_slot
      tags: [attrs, verify]

- name: Verify the access points
  hosts: condor_access_points
  gather_facts: false
  become: true
  tasks:
    - name: Try a job
      ansible.builtin.import_role:
        name: poolwatch_attrs
        tasks_from: verify_history
      tags: [attrs, verify]

- name: Verify the central managers
  hosts: condor_central_managers
  gather_facts: false
  become: true
  tasks:
    - name: Find the custom ads in the collector
      ansible.builtin.import_role:
        name: poolwatch_ads
        tasks_from: verify
      tags: [ads, verify]
