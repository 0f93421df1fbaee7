---
argument_specs:
  main:
    short_description: Publish and mail what goes wrong with jobs, and let users sample the jobs of their DAGs
    options:
      poolwatch_jobs_stalled:
        description: Publish `StalledJob` ads. `site.yml` does so on central managers; used alone elsewhere, set it false.
        type: bool
        default: true
      poolwatch_jobs_stalled_minutes:
        description: How long a job must be quiet to be stalled.
        type: float
        default: 30
      poolwatch_jobs_stalled_percent:
        description: A job is quiet below this share of one core, and of one GPU if it has any.
        type: float
        default: 5
      poolwatch_jobs_wasteful:
        description: Publish `WastefulJob` ads. If unset, it follows `poolwatch_jobs_stalled`.
        type: bool
      poolwatch_jobs_waste:
        description: >-
          Changes to the [rules for waste](load.md#wasteful-jobs). Each rule takes `false`, or any of `percent`,
          `minutes`, `at_least`, `exempt_users` and `exempt`. The last two may also stand beside the rules, for all.
        type: dict
        default: {}
      poolwatch_jobs_usage:
        description: Publish `UserUsage` ads. If unset, it follows `poolwatch_jobs_stalled`.
        type: bool
      poolwatch_jobs_machines:
        description: Publish `SuspectMachine` ads. If unset, it follows `poolwatch_jobs_stalled`.
        type: bool
      poolwatch_jobs_pool:
        description: >-
          Publish [what is idle and why](pool.md). If unset, it follows `poolwatch_jobs_stalled`.
        type: bool
      poolwatch_jobs_mail:
        description: >-
          [Mail](mail.md) owners and admins their digests. Central managers then need `sendmail` and the package
          `python3-jinja2`.
        type: bool
        default: false
      poolwatch_jobs_mail_admins:
        description: The addresses that get the pool's digest, and the owners' replies.
        type: list
        elements: str
        default: [root]
      poolwatch_jobs_mail_from:
        description: The sender's address. With no `@`, the mail server adds its domain.
        type: str
        default: poolwatch
      poolwatch_jobs_mail_addresses:
        description: >-
          Map of `user` or `user@uid.domain` to an address, and of `@uid.domain` to `@mail.domain`. Other users of the
          pool's own `UID_DOMAIN` get mail where HTCondor would send it. Users of any other domain get none.
        type: dict
        default: {}
      poolwatch_jobs_mail_opt_out:
        description: Users who get no mail, as `user` or `user@uid.domain`.
        type: list
        elements: str
        default: []
      poolwatch_jobs_mail_least_hours:
        description: The least time between two digests to one address.
        type: float
        default: 24
      poolwatch_jobs_mail_held_minutes:
        description: How long a job must have been held, or in other trouble, to be in a digest.
        type: float
        default: 30
      poolwatch_jobs_mail_least_core_hours:
        description: Advice on requests is mailed only if they were off by this much in a week.
        type: float
        default: 10
      poolwatch_jobs_mail_alarm_minutes:
        description: How long a failure in `poolwatch health` must last to be mailed to the admins.
        type: float
        default: 5
      poolwatch_jobs_mail_templates:
        description: The text of Jinja2 templates, under `owner`, `admins` and `alarms`, to use in place of poolwatch's own.
        type: dict
        default: {}
      poolwatch_jobs_interval_minutes:
        description: Minutes between cycles, of each of these cron jobs. It must divide an hour.
        type: int
        default: 1
      poolwatch_jobs_transform:
        description: Install the job transform that puts the sampler beside the jobs of `poolwatch dag submit`.
        type: bool
        default: true
      poolwatch_jobs_account:
        description: Keep [the accounts](account.md) on each access point, which then needs cron.
        type: bool
        default: true
      poolwatch_jobs_account_keep_days:
        description: How long single jobs are kept. Their totals stay for good.
        type: int
        default: 400
      poolwatch_jobs_account_rates:
        description: The price of an hour, under any of `core`, `gib`, `gpu` and `gpu:MODEL`.
        type: dict
        default: {}
      poolwatch_jobs_account_mail:
        description: The addresses to which each access point mails last month's report. It then needs `sendmail`.
        type: list
        elements: str
        default: []
      poolwatch_jobs_account_mail_groups:
        description: For any accounting group, the addresses that get its statement alone.
        type: dict
        default: {}
