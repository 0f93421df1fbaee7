---
- name: The program accepts the cron jobs' settings, and the pool will take their ads
  poolwatch_preflight:
    jobs: "{{ __poolwatch_plan.cron.jobs }}"
    agent: "{{ __poolwatch_plan.cron.agent }}"
    python: "{{ __poolwatch_plan.python }}"
    authentication: "{{ __poolwatch_plan.cron.authentication }}"
    token: "{{ poolwatch_agent_token | default(omit) }}"  # not in the plan, which -v prints
    has_manager: "{{ __poolwatch_plan.cron.has_manager }}"
    only_probes: "{{ __poolwatch_plan.cron.only_probes }}"
    probed_elsewhere: "{{ __poolwatch_plan.cron.probed_elsewhere }}"
    needs_cron: "{{ ansible_check_mode and __poolwatch_plan.cron.heartbeats | default([], true) | length > 0 }}"
  register: __poolwatch_preflight
  when: __poolwatch_plan.cron.checks

- name: The program and its cron jobs are deployed
  ansible.builtin.import_tasks: deploy.yml
  when: __poolwatch_plan.cron.changes and __poolwatch_preflight.settings is defined  # --check goes on after a failure

- name: The collector has the ads of cycles that cron started since the deploy (waits for cron)
  condor_ad_check:
    heartbeat: "{{ __poolwatch_heartbeats }}"
    newer_than: "{{ __poolwatch_schedule.deployed_at | default(omit) }}"
    timeout: "{{ __poolwatch_plan.cron.verify_timeout or omit }}"
  vars:
    __poolwatch_heartbeats: "{{ (__poolwatch_plan.cron.heartbeats + __poolwatch_preflight.to_verify | default([])) | unique }}"
  when: not ansible_check_mode and __poolwatch_plan.cron.heartbeats is not none and __poolwatch_heartbeats | length > 0
  register: __poolwatch_cycles
  tags: [verify, molecule-idempotence-notest]
