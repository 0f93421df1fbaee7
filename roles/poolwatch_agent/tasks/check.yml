---
- name: The program can run here, and accepts its settings
  poolwatch_release:
    python: "{{ poolwatch_agent_python }}"
    check_settings: "{{ __poolwatch_agent_settings | default({}) }}"
  check_mode: true
  changed_when: false
  diff: false

- name: A supplied token is a token
  condor_token:
    path: /etc/poolwatch/tokens.d/poolwatch
    owner: poolwatch
    token: "{{ poolwatch_agent_token }}"
  check_mode: true
  changed_when: false
  diff: false
  when: poolwatch_agent_token | length > 0 and __poolwatch_agent_settings is defined
