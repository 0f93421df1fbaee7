---
galaxy_info:
  author: poolwatch maintainers
  description: Publish stalled jobs, and let users sample the jobs of their DAGs
  license: Apache-2.0
  min_ansible_version: "2.16"
  platforms:
    - name: Debian
      versions: [all]
dependencies: []
