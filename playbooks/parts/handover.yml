---
- name: Check the settings
  ansible.builtin.import_playbook: check.yml

- name: Make room for poolwatch
  hosts: condor_central_managers:condor_access_points:condor_execute_points
  gather_facts: false
  become: true
  max_fail_percentage: 0
  environment: &deploy
    POOLWATCH_DEPLOY: "{{ __poolwatch_plan.deploy }}"
    POOLWATCH_PUPPET: "{{ poolwatch_puppet_mode | default('') }}"
  tasks:
    - name: Coexist, or take over
      ansible.builtin.import_role:
        name: poolwatch_puppet
        tasks_from: prepare

- name: Deploy to the central managers and access points
  ansible.builtin.import_playbook: servers.yml

- name: Deploy to the execute points
  ansible.builtin.import_playbook: workers.yml

- name: Prove the new publisher before the old one goes
  hosts: condor_central_managers:condor_access_points:condor_execute_points
  gather_facts: false
  become: true
  max_fail_percentage: 0
  tasks:
    - name: Compare every setting with what it was
      ansible.builtin.import_role:
        name: poolwatch_puppet
        tasks_from: compare

    - name: A cycle by hand reaches the collector
      ansible.builtin.command: /usr/local/bin/poolwatch ads publish
      changed_when: false
      when: __poolwatch_jobs.ads | default(none) is not none

- name: Retire the old publisher
  hosts: condor_central_managers:condor_access_points:condor_execute_points
  gather_facts: false
  become: true
  max_fail_percentage: 0
  environment: *deploy
  tasks:
    - name: Retire it, for good only if cron runs the new one
      block:
        - name: Remove the named cron entries
          ansible.builtin.import_role:
            name: poolwatch_puppet
            tasks_from: retire

        - name: Find the new ads in the collector
          ansible.builtin.import_role:
            name: poolwatch_agent
            tasks_from: verify
          when: __poolwatch_jobs is defined
      rescue:
        - name: Put the old cron entries back, on every host  # noqa: no-handler
          puppet_handover:
            step: restore
          delegate_to: "{{ item }}"
          loop: "{{ ansible_play_hosts_all }}"
          when: hostvars[item].__poolwatch_puppet_retired | default({}) is changed

        - name: Stop
          ansible.builtin.fail:
            msg: "The old cron entries are back, since the new publisher is not proven: {{ ansible_failed_result.msg }}"
