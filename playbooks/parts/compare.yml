---
- name: Compare each host with the inventory, changing nothing
  hosts: "{{ ['condor_central_managers', 'condor_access_points', 'condor_execute_points'] + groups.__poolwatch_cron_hosts | default([]) }}"
  gather_facts: false
  become: true
  tasks:
    - name: The host has a plan
      poolwatch_plan:
        pool: "{{ __poolwatch_pool }}"
        whole_host: true
      register: __poolwatch_whole
      tags: [always]

    - name: Collect the differences, for the report
      poolwatch_differences:
        drop_ins: "{{ __poolwatch_whole.drop_ins }}"
        jobs: "{{ __poolwatch_whole.jobs }}"
        mailto: "{{ omit if __poolwatch_whole.mailto is none else __poolwatch_whole.mailto }}"
        identities: "{{ __poolwatch_whole.identities }}"
        is_manager: "{{ __poolwatch_whole.is_manager }}"
        exporters: "{{ omit if __poolwatch_whole.exporters is none else __poolwatch_whole.exporters }}"
        account: "{{ omit if __poolwatch_whole.account is none else __poolwatch_whole.account }}"
        python: "{{ omit if __poolwatch_whole.python is none else __poolwatch_whole.python }}"
      register: __poolwatch_differences
      ignore_unreachable: true
      failed_when: false
      tags: [always]
