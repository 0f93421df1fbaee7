---
- name: This release of the program is installed
  poolwatch_release:
    python: "{{ __poolwatch_plan.python }}"
    check_settings: "{{ __poolwatch_plan.cron.jobs }}"
    deploy: "{{ __poolwatch_plan.deploy }}"
    ignore_puppet: "{{ __poolwatch_plan.ignore_puppet }}"
  when: __poolwatch_preflight.needs_release
  register: __poolwatch_release

- name: The system user poolwatch exists
  ansible.builtin.user:
    name: poolwatch
    comment: poolwatch cron jobs
    system: true
    home: /var/lib/poolwatch
    create_home: false
    shell: /usr/sbin/nologin
  when: __poolwatch_preflight.identity is not none
  register: __poolwatch_user

- name: It has a token, if that is how it authenticates
  condor_token:
    path: /etc/poolwatch/tokens.d/poolwatch
    owner: poolwatch
    token: "{{ poolwatch_agent_token | default(omit) }}"
    deploy: "{{ __poolwatch_plan.deploy }}"
  when: __poolwatch_preflight.token_state == 'present'
  register: __poolwatch_token

# COLLECTOR.ALLOW_DAEMON would freeze the list as it stands at our line, and shut out hosts that a later file allows.
- name: The collector, and no other daemon, takes ads from the tokens of this host and of those that probe
  condor_config:
    name: 99_poolwatch-collector.conf
    daemon: collector
    append:
      ALLOW_DAEMON_COLLECTOR: >-
        {{ (__poolwatch_preflight.admitted if __poolwatch_plan.cron.keeps_admitted else [])
           + __poolwatch_plan.cron.publishers
             | map('extract', hostvars, ['__poolwatch_preflight', 'to_admit']) | map('default', []) | flatten }}
    falls_back_to:
      ALLOW_DAEMON_COLLECTOR: ALLOW_DAEMON
    comments:
      ALLOW_DAEMON_COLLECTOR: The collector takes ads from poolwatch's tokens, and from all that it did before.
    deploy: "{{ __poolwatch_plan.deploy }}"
    ignore_puppet: "{{ __poolwatch_plan.ignore_puppet }}"
  when: __poolwatch_preflight.identity is not none and not __poolwatch_plan.cron.only_probes
  throttle: 1  # collectors that are reconfigured together block each other
  register: __poolwatch_collector

# Before its probe stops, or such a limit would fall to its floor.
- name: The negotiator has no limit that has left the inventory
  condor_drop_ins:
    drop_ins: "{{ __poolwatch_preflight.negotiator_drop_ins }}"
    deploy: "{{ __poolwatch_plan.deploy }}"
    ignore_puppet: "{{ __poolwatch_plan.ignore_puppet }}"
  when: __poolwatch_preflight.negotiator_drop_ins | length > 0
  register: __poolwatch_negotiator

- name: Cron runs the jobs that the inventory asks for, and no others
  poolwatch_cron_jobs:
    jobs: "{{ __poolwatch_plan.cron.jobs }}"
    mailto: "{{ omit if __poolwatch_plan.cron.mailto is none else __poolwatch_plan.cron.mailto }}"
    every_job: "{{ __poolwatch_plan.cron.agent == 'chosen' }}"
    identity: "{{ __poolwatch_preflight.identity or omit }}"
    accepted: "{{ __poolwatch_preflight.settings | list if ansible_check_mode else omit }}"
    applies_limits: "{{ __poolwatch_plan.cron.applies_limits }}"
    deploy: "{{ __poolwatch_plan.deploy }}"
    ignore_puppet: "{{ __poolwatch_plan.ignore_puppet }}"
  register: __poolwatch_schedule

# Only now: a job that has stopped needed it to withdraw its ads.
- name: No token is left that nothing uses
  condor_token:
    path: /etc/poolwatch/tokens.d/poolwatch
    owner: poolwatch
    state: absent
    deploy: "{{ __poolwatch_plan.deploy }}"
  when: __poolwatch_preflight.token_state == 'absent'
  register: __poolwatch_old_token
