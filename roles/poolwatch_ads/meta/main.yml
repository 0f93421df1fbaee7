---
galaxy_info:
  author: poolwatch maintainers
  description: Publish custom ads that count jobs, from cron, and prove that they reach the collector
  license: Apache-2.0
  min_ansible_version: "2.16"
  platforms:
    - name: Debian
      versions: [all]
dependencies: []
