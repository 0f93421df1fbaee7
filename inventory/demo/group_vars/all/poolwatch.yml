---
poolwatch_attrs_record: [Machine, OpSysAndVer, SLOT_INFO]
poolwatch_attrs_slot:
  SLOT_INFO: "{{ 'rack 4' if inventory_hostname == 'ep1' else 'rack 7' }}"

poolwatch_limits_volumes:
  - {name: scratch, path: /shared/volume1, unit: MiB, reserve: 100M}
poolwatch_limits_licenses:
  - {name: matlab, server: 27000@lic, reserve: 1}

poolwatch_jobs_mail: true
poolwatch_jobs_mail_addresses: {"@pool.test": "@localhost"}

# Seconds in place of hours, so that the demo has something to show. A real pool wants the defaults.
poolwatch_jobs_stalled_minutes: 0.1
poolwatch_jobs_mail_held_minutes: 0
poolwatch_jobs_mail_least_core_hours: 0
poolwatch_jobs_waste:
  idle_cores: {minutes: 0.1}
  idle_memory: {minutes: 0.1, at_least: 3}
