---
- name: Find the hosts that probe a limit
  ansible.builtin.import_playbook: probes.yml
  tags: [limits]

# The old publisher may overwrite the new one's ads, so cron's work is verified only once that is retired.
- name: Hand over the central managers and the hosts that probe
  hosts: &cron_hosts "{{ groups.__poolwatch_cron_hosts | default('!all') }}"
  gather_facts: false
  become: true
  any_errors_fatal: true
  vars:
    __poolwatch_play: cron_jobs
  roles:
    - {role: poolwatch_agent, vars: {__poolwatch_only: check}, tags: [always]}  # noqa: var-naming[no-role-prefix]
    - &make_room {role: poolwatch_puppet, vars: {__poolwatch_puppet_step: make_room}}
    - {role: poolwatch_agent, vars: {__poolwatch_only: deploy}, tags: [always]}  # noqa: var-naming[no-role-prefix]
    - &compare {role: poolwatch_puppet, vars: {__poolwatch_puppet_step: compare}}
  tasks:
    - name: The new publisher is proven
      when: "'ads' in __poolwatch_preflight.settings | default({})"
      block:
        - name: A cycle by hand reaches the collector
          ansible.builtin.command: /usr/local/bin/poolwatch ads publish
          changed_when: false

        - name: Later plays know it
          ansible.builtin.group_by:
            key: __poolwatch_proven
          changed_when: false

# Puppet keeps each host until its batch comes, so a canary that fails leaves the others as they were.
- name: Hand over the execute points, a batch at a time
  hosts: condor_execute_points
  gather_facts: false
  become: true
  serial: &batches "{{ hostvars.localhost.__poolwatch_batches | default('100%') }}"
  max_fail_percentage: 0
  ignore_unreachable: true
  vars:
    __poolwatch_play: execute_point
  roles:
    - *make_room
    - {role: poolwatch_execute_point, tags: [always]}
    - *compare

- name: Hand over the access points, a batch at a time
  hosts: condor_access_points
  gather_facts: false
  become: true
  serial: *batches
  max_fail_percentage: 0
  any_errors_fatal: true
  vars:
    __poolwatch_play: access_point
  roles:
    - *make_room
    - {role: poolwatch_agent, tags: [agent]}
    - {role: poolwatch_jobs, tags: [jobs]}
    - {role: poolwatch_limits, tags: [limits]}
    - {role: poolwatch_attrs, tags: [attrs]}  # last, so that its canary job meets the others' rules
    - *compare

- name: Retire the old publisher, and verify the cron jobs
  hosts: "{{ ['condor_central_managers', 'condor_access_points', 'condor_execute_points'] + groups.__poolwatch_cron_hosts | default([]) }}"
  gather_facts: false
  become: true
  max_fail_percentage: 0
  vars:
    __poolwatch_play: central_manager
  tasks:
    - name: The old cron entries stay
      ansible.builtin.debug:
        msg: >-
          No central manager of this run publishes poolwatch's ads, so no cron entry is retired.
          Give one a poolwatch_puppet_mode, and include it in --limit.
      when: "'__poolwatch_proven' not in groups and poolwatch_puppet_remove_cron | length > 0"

    - name: It is retired, for good only if cron runs the new one
      block:
        - name: Remove the named cron entries
          ansible.builtin.import_role:
            name: poolwatch_puppet
          vars:
            __poolwatch_puppet_step: retire
          when: "'__poolwatch_proven' in groups and __poolwatch_drop_ins | default({}) is reachable"

        - name: The collector has the ads of cycles that cron started since then (waits for cron)
          condor_ad_check:
            heartbeat: "{{ __poolwatch_preflight.to_verify }}"
            timeout: "{{ poolwatch_agent_verify_timeout | default(0) | int or omit }}"
          when: not ansible_check_mode and __poolwatch_preflight.to_verify | default([]) | length > 0
          tags: [always, verify]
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

- name: Verify the accounts
  hosts: condor_access_points
  gather_facts: false
  become: true
  any_errors_fatal: true
  vars:
    __poolwatch_play: accounts
  roles:
    - role: poolwatch_jobs
      tags: [jobs]

- name: Apply the new limits, and define the metrics
  hosts: *cron_hosts
  gather_facts: false
  become: true
  any_errors_fatal: true
  vars:
    __poolwatch_play: central_manager
  roles:
    - {role: poolwatch_ads, tags: [ads]}
    - {role: poolwatch_limits, tags: [limits]}
