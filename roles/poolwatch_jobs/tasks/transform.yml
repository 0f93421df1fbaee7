---
- name: The schedd puts the sampler beside tagged jobs
  condor_config:
    name: 99_poolwatch-dag.conf
    daemon: schedd
    state: "{{ 'present' if poolwatch_jobs_transform | bool else 'absent' }}"
    transforms:
      PoolwatchJudge: "{{ lookup('ansible.builtin.file', 'judge.rules') }}"
      PoolwatchHold: "{{ lookup('ansible.builtin.file', 'hold.rules') }}"
      PoolwatchWrap: "{{ lookup('ansible.builtin.file', 'wrap.rules') }}"
