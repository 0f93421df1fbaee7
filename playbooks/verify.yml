---
- name: Plan
  ansible.builtin.import_playbook: parts/plan.yml

- name: Compare
  ansible.builtin.import_playbook: parts/compare.yml

# A failure stops nothing, since the summary has them all.
- name: Verify the execute points
  hosts: condor_execute_points
  gather_facts: false
  become: true
  ignore_errors: true  # noqa: ignore-errors
  ignore_unreachable: true
  vars:
    __poolwatch_play: execute_point
    __poolwatch_only: verify
  roles:
    - role: poolwatch_attrs
      when: __poolwatch_differences.findings | default(none) == []  # or it would wait a minute, to say the same
      tags: [attrs]

- name: Verify the access points
  hosts: condor_access_points
  gather_facts: false
  become: true
  ignore_errors: true  # noqa: ignore-errors
  ignore_unreachable: true
  vars:
    __poolwatch_play: access_point
    __poolwatch_only: verify
  pre_tasks:
    - name: The summary will have the proofs of one that is an execute point too
      ansible.builtin.set_fact:
        __poolwatch_earlier:
          - __poolwatch_drop_ins: "{{ __poolwatch_drop_ins | default({}) }}"
            __poolwatch_slots: "{{ __poolwatch_slots | default({}) }}"
      when: "'condor_execute_points' in group_names"
      tags: [always]
  roles:
    - role: poolwatch_attrs
      when: &is_deployed __poolwatch_differences.checked | default([]) | length > 0
      tags: [attrs]

- name: Verify the cron jobs
  hosts: "{{ groups.__poolwatch_cron_hosts | default('!all') }}"
  gather_facts: false
  become: true
  ignore_errors: true  # noqa: ignore-errors
  ignore_unreachable: true
  vars:
    __poolwatch_play: cron_jobs
    __poolwatch_only: verify
  roles:
    - role: poolwatch_agent
      when: *is_deployed
      tags: [always]

- name: Verify the accounts
  hosts: condor_access_points
  gather_facts: false
  become: true
  ignore_errors: true  # noqa: ignore-errors
  ignore_unreachable: true
  vars:
    __poolwatch_play: accounts
    __poolwatch_only: verify
  roles:
    - role: poolwatch_jobs
      when: *is_deployed
      tags: [jobs]

- name: Sum up
  ansible.builtin.import_playbook: parts/summary.yml
  vars:
    __poolwatch_summary_of: verification
