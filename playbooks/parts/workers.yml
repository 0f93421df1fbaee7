---
- name: Deploy to the execute points, a batch at a time
  hosts: condor_execute_points
  gather_facts: false
  become: true
  serial: "{{ hostvars.localhost.__poolwatch_batches | default('100%') }}"
  max_fail_percentage: 0
  ignore_unreachable: true
  vars:
    __poolwatch_limits_of_pool: "{{ __poolwatch_plan.limits }}"
  environment:
    POOLWATCH_DEPLOY: "{{ __poolwatch_plan.deploy }}"
    POOLWATCH_PUPPET: "{{ poolwatch_puppet_mode | default('') }}"
  tasks:
    - name: Deploy and verify
      ansible.builtin.import_tasks: tasks/execute_point.yml
