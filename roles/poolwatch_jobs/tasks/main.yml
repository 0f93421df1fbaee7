---
- name: The host has a plan
  poolwatch_plan:
    roles: [jobs]
    play: "{{ __poolwatch_play | default(omit) }}"
    pool: "{{ __poolwatch_pool | default(omit) }}"
    only: "{{ __poolwatch_only | default(omit) }}"
  register: __poolwatch_plan
  tags: [always]

- name: Cron publishes what goes wrong with jobs
  ansible.builtin.include_role:
    name: poolwatch_cron
  when: __poolwatch_plan.cron is not none
  tags: [always]

- name: The program is installed for users
  poolwatch_release:
    python: "{{ __poolwatch_plan.python }}"
    deploy: "{{ __poolwatch_plan.deploy }}"
    ignore_puppet: "{{ __poolwatch_plan.ignore_puppet }}"
  when: __poolwatch_plan.program_for_users
  register: __poolwatch_program_for_jobs

- name: The schedd puts the sampler beside the jobs of a monitored DAG
  ansible.builtin.import_role:
    name: poolwatch_drop_ins

- name: Cron adds the jobs that have finished to the accounts
  poolwatch_account:
    settings: "{{ omit if __poolwatch_plan.account.settings is none else __poolwatch_plan.account.settings }}"
    mailto: "{{ omit if __poolwatch_plan.account.mailto is none else __poolwatch_plan.account.mailto }}"
    deploy: "{{ __poolwatch_plan.deploy }}"
    ignore_puppet: "{{ __poolwatch_plan.ignore_puppet }}"
  when: __poolwatch_plan.account.deploys
  register: __poolwatch_account

- name: A cycle that cron started has done so (waits for cron)
  poolwatch_account:
    settings: "{{ __poolwatch_plan.account.settings }}"
    verify: true
    timeout: "{{ __poolwatch_plan.account.timeout }}"
  when: __poolwatch_plan.account.verifies
  register: __poolwatch_account_cycle
  tags: [verify, molecule-idempotence-notest]
