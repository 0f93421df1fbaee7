---
argument_specs:
  main:
    short_description: Keep concurrency limits in step with free disk space and licences
    options:
      poolwatch_limits_volumes:
        description: One `{name, path, host, unit, reserve, policy, max_credit, floor, ceiling, mount_point}` for each.
        type: list
        elements: dict
        default: []
      poolwatch_limits_licenses:
        description: >-
          One `{name, feature, vendor, format, server, command, host, pool_hosts, reserve, floor, ceiling}` for each.
        type: list
        elements: dict
        default: []
      poolwatch_limits_shadow:
        description: Probe, publish and explain, but change nothing in HTCondor.
        type: bool
        default: false
      poolwatch_limits_check_claims:
        description: Have access points refuse a job whose claim on one of these limits HTCondor would misread.
        type: bool
        default: true
      poolwatch_limits_lifetime:
        description: >-
          Seconds for which a limit keeps its last good value before it falls to its floor, from 120.
          The negotiator is reconfigured two minutes before that time is up.
        type: int
        default: 300
      poolwatch_limits_probe_timeout:
        description: Seconds that a volume or a licence server has to answer, up to 40.
        type: int
        default: 20
      poolwatch_limits_record:
        description: >-
          Keep each limit's past on the central managers, for `poolwatch limits explain --since`. It costs each schedd
          one query a minute from each. False also deletes the record.
        type: bool
        default: true
      poolwatch_limits_probe:
        description: >-
          When the role is used alone on an access or execute point, set it false, and only its configuration is written.
          Under `site.yml`, a central manager that has it false has no limits.
        type: bool
        default: true
