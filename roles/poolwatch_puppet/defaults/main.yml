---
poolwatch_puppet_mode: report
poolwatch_puppet_hiera: []
poolwatch_puppet_output: poolwatch-from-puppet.yml
poolwatch_puppet_remove_cron: []
poolwatch_puppet_reason: HTCondor monitoring is now managed by poolwatch
poolwatch_puppet_timeout: 900
