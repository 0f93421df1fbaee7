---
- name: Verify the cron jobs
  hosts: "{{ groups.condor_central_managers | default([]) + groups.__poolwatch_probes | default([]) or '!all' }}"
  gather_facts: false
  become: true
  any_errors_fatal: true
  tasks:
    - name: Find their ads in the collector
      ansible.builtin.import_role:
        name: poolwatch_agent
        tasks_from: verify
      when: inventory_hostname in groups.condor_central_managers or __poolwatch_agent_for_limits
      vars:
        __poolwatch_agent_for_limits: "{{ 'limits' not in ansible_skip_tags and ansible_run_tags | intersect(['all', 'limits']) | length > 0 }}"
      tags: [ads, jobs, limits, agent]
