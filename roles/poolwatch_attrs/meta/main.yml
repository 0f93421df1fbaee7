---
galaxy_info:
  author: poolwatch maintainers
  description: Record slot attributes in job history, and advertise a site's own on execute points
  license: Apache-2.0
  min_ansible_version: "2.16"
  platforms:
    - name: Debian
      versions: [all]
dependencies: []
