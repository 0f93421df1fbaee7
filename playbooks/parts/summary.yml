---
- name: Sum up for the whole pool
  hosts: "{{ ['condor_central_managers', 'condor_access_points', 'condor_execute_points'] + groups.__poolwatch_cron_hosts | default([]) }}"
  gather_facts: false
  run_once: true  # noqa: run-once[play]
  tags: [always]
  tasks:
    - name: Summary
      poolwatch_summary:
        of: "{{ __poolwatch_summary_of }}"
      register: __poolwatch_summary

    - name: The next play can see who is at fault
      ansible.builtin.set_fact:
        __poolwatch_at_fault: "{{ __poolwatch_summary.hosts_at_fault }}"
      delegate_to: localhost
      delegate_facts: true
      when: __poolwatch_summary.hosts_at_fault | length > 0

- name: Fail where the summary finds a fault
  hosts: "{{ hostvars.localhost.__poolwatch_at_fault | default('!all') }}"
  gather_facts: false
  tags: [always]
  tasks:
    - name: This host has a fault
      ansible.builtin.fail:
        msg: See the summary above.
