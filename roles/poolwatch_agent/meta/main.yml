---
galaxy_info:
  author: poolwatch maintainers
  description: Install the poolwatch program, and the user and token with which it publishes
  license: Apache-2.0
  min_ansible_version: "2.16"
  platforms:
    - name: Debian
      versions: [all]
dependencies: []
