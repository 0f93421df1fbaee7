---
argument_specs:
  main:
    short_description: Read what Puppet set up, then coexist with it or take over from it
    options:
      poolwatch_puppet_mode:
        description: >-
          `report` only writes the variables. `coexist` installs outside Puppet's reach. `take_over` disables all of
          Puppet. `ignore` deploys, also in `site.yml`, as if there were no Puppet.
        type: str
        choices: [report, coexist, take_over, ignore]
        default: report
      poolwatch_puppet_hiera:
        description: Hiera's YAML files for the host, on the controller, the most specific first.
        type: list
        elements: str
        default: []
      poolwatch_puppet_output:
        description: Where the variables are written for review, from the directory in which Ansible was started.
        type: str
        default: poolwatch-from-puppet.yml
      poolwatch_puppet_remove_cron:
        description: Cron entries to retire, each by its Puppet title or by its file's name in `/etc/cron.d`.
        type: list
        elements: str
        default: []
      poolwatch_puppet_reason:
        description: What a disabled agent says.
        type: str
        default: HTCondor monitoring is now managed by poolwatch
      poolwatch_puppet_timeout:
        description: Seconds to wait for a Puppet run in progress.
        type: int
        default: 900
