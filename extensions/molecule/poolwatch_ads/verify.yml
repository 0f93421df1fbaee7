---
- name: Verify poolwatch_ads
  hosts: cm
  gather_facts: false
  tasks:
    - name: Cron has run a cycle that read both schedds
      condor_ad_check:
        type: PoolwatchHeartbeat
        constraint: Job == "ads"
        count: 1
        expect: {StartedByCron: true, Sources: 2, SourcesFailed: 0}
        timeout: 0
