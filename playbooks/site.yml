---
- name: Check every host's variables before any host changes
  hosts: condor_central_managers:condor_access_points:condor_execute_points
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Check the slot attributes
      ansible.builtin.import_role:
        name: poolwatch_attrs
        tasks_from: check
      tags: [attrs]

- name: Check the publisher's settings
  hosts: condor_central_managers
  gather_facts: false
  become: true
  any_errors_fatal: true
  tasks:
    - name: Check the ad types and CEs
      ansible.builtin.import_role:
        name: poolwatch_ads
        tasks_from: check
      tags: [ads]

# First, so that cron's first cycle passes while the other hosts are deployed.
- name: Deploy to the central managers
  hosts: condor_central_managers
  gather_facts: false
  become: true
  tasks:
    - name: Publish the custom ads
      ansible.builtin.import_role:
        name: poolwatch_ads
        tasks_from: deploy
      tags: [ads]

- name: Deploy to the access points
  hosts: condor_access_points
  gather_facts: false
  become: true
  tasks:
    - name: Record slot attributes in job history
      ansible.builtin.import_role:
        name: poolwatch_attrs
        tasks_from: history
      tags: [attrs]

    - name: Install the program for users
      ansible.builtin.import_role:
        name: poolwatch_agent
        tasks_from: program
      tags: [agent]

- name: Deploy to the execute points
  hosts: condor_execute_points
  gather_facts: false
  become: true
  tasks:
    - name: Advertise the site's slot attributes
      ansible.builtin.import_role:
        name: poolwatch_attrs
        tasks_from: slot
      tags: [attrs]

- name: Verify from the running pool
  ansible.builtin.import_playbook: verify.yml
