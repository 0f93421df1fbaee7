---
galaxy_info:
  author: poolwatch maintainers
  description: Read what Puppet set up, then coexist with it or take over from it
  license: Apache-2.0
  min_ansible_version: "2.16"
  platforms:
    - name: Debian
      versions: [all]
dependencies: []
