---
# The plays of deploy.yml for --check. Nothing changes, so there are no batches, and a failure stops nothing.
- name: Try the cron jobs, on the central managers and the hosts that probe
  hosts: &cron_hosts "{{ groups.__poolwatch_cron_hosts | default('!all') }}"
  gather_facts: false
  become: true
  ignore_errors: true  # noqa: ignore-errors
  ignore_unreachable: true
  vars:
    __poolwatch_play: cron_jobs
  roles:
    - {role: poolwatch_agent, tags: [always]}

- name: Try the execute points
  hosts: condor_execute_points
  gather_facts: false
  become: true
  ignore_errors: true  # noqa: ignore-errors
  ignore_unreachable: true
  roles:
    - {role: poolwatch_execute_point, tags: [always]}

- name: Try the access points
  hosts: condor_access_points
  gather_facts: false
  become: true
  ignore_errors: true  # noqa: ignore-errors
  ignore_unreachable: true
  vars:
    __poolwatch_play: access_point
  tasks:
    - &keep
      name: The summary will have the drop-ins so far
      ansible.builtin.set_fact:
        __poolwatch_earlier: "{{ __poolwatch_earlier | default([]) + [{'__poolwatch_drop_ins': __poolwatch_drop_ins}] }}"
      when: __poolwatch_drop_ins is defined and __poolwatch_drop_ins is not skipped
      tags: [always]

    - {name: The program, ansible.builtin.import_role: {name: poolwatch_agent}, tags: [agent]}
    - {name: Jobs, ansible.builtin.import_role: {name: poolwatch_jobs}, tags: [jobs]}
    - *keep
    - {name: Limits, ansible.builtin.import_role: {name: poolwatch_limits}, tags: [limits]}
    - *keep
    - {name: Attributes, ansible.builtin.import_role: {name: poolwatch_attrs}, tags: [attrs]}

    - name: Cron runs, for the accounts
      poolwatch_account:
        settings: "{{ __poolwatch_plan.account.settings }}"
        verify: true
      when: __poolwatch_account is defined and __poolwatch_account is not skipped and __poolwatch_plan.account.settings is not none
      register: __poolwatch_account_cycle
      tags: [jobs]

    - name: The canary's user can make a dry run of condor_submit
      condor_canary_job:
        attributes: []
        user: "{{ __poolwatch_plan.canary.user }}"
        submit: "{{ __poolwatch_plan.canary.submit }}"
      when: __poolwatch_plan.canary is not none
      register: __poolwatch_canary_user
      failed_when: not __poolwatch_canary_user.passed | default(false)
      tags: [attrs, verify]

- name: Try the new limits and the metrics
  hosts: *cron_hosts
  gather_facts: false
  become: true
  ignore_errors: true  # noqa: ignore-errors
  ignore_unreachable: true
  vars:
    __poolwatch_play: central_manager
  pre_tasks:
    - *keep
  roles:
    - {role: poolwatch_ads, tags: [ads]}
    - {role: poolwatch_limits, tags: [limits]}

- name: Sum up
  ansible.builtin.import_playbook: summary.yml
  vars:
    __poolwatch_summary_of: change
