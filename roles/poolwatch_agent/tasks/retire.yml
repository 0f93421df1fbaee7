---
- name: A host with no cron job has no token
  condor_token:
    path: /etc/poolwatch/tokens.d/poolwatch
    owner: poolwatch
    state: absent
  when: __poolwatch_agent_scheduled | length == 0
