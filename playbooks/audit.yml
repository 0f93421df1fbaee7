---
- name: Plan
  ansible.builtin.import_playbook: parts/plan.yml

- name: Compare
  ansible.builtin.import_playbook: parts/compare.yml

- name: Audit the pool, changing nothing
  hosts: "{{ ['condor_central_managers', 'condor_access_points', 'condor_execute_points'] + groups.__poolwatch_cron_hosts | default([]) }}"
  gather_facts: false
  become: true
  tasks:
    - name: Ask HTCondor and Puppet's state files
      condor_audit:
        needs_program: "{{ group_names | intersect(['condor_central_managers', 'condor_access_points', '__poolwatch_cron_hosts']) | length > 0 }}"
        python: "{{ poolwatch_agent_python | default(omit) }}"
        publishes: "{{ group_names | intersect(['condor_central_managers', '__poolwatch_cron_hosts']) | length > 0 }}"
        authentication: "{{ poolwatch_agent_authentication | default(omit) }}"
        token: "{{ poolwatch_agent_token | default(omit) }}"
        applies_limits: "{{ __poolwatch_pool.applies_limits }}"
        runs_wrapped_jobs: "{{ __poolwatch_pool.wraps_jobs and 'condor_execute_points' in group_names }}"
      register: __poolwatch_audit
      ignore_unreachable: true
      failed_when: false

    - name: Write one report for the pool  # noqa: run-once[task]
      poolwatch_audit_report:
        results: __poolwatch_audit
        differences: __poolwatch_differences
        path: "{{ poolwatch_audit_report | default('poolwatch-audit') }}"
      run_once: true
      register: __poolwatch_report

    - name: The findings  # noqa: run-once[task]
      ansible.builtin.debug:
        msg: "{{ __poolwatch_report.lines | join(newline) }}"
      vars:
        newline: "\n"
      run_once: true
