---
- name: A claim on a limit is not reused, and its slot shows the job's directory
  condor_config:
    name: 99_poolwatch-claims.conf
    daemon: startd
    fresh_claims_for: "{{ [] if __poolwatch_limits_used.shadow | bool else __poolwatch_limits_all | map(attribute='name') }}"
    append:
      STARTD_JOB_ATTRS: "{{ ['PoolwatchOutputDir'] if __poolwatch_limits_used.volumes else [] }}"
  register: __poolwatch_limits_claims
