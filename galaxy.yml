---
namespace: poolwatch
name: htcondor
version: 0.3.0
readme: README.md
authors: [poolwatch maintainers]
description: Monitoring for an existing HTCondor pool, deployed and proved by Ansible
license: [Apache-2.0]
tags: [monitoring, linux, htcondor]
dependencies: {}
build_ignore:
  - .*
  - "*.egg-info"
  - "*.tar.gz"
  - "*/__pycache__"
  - build
  - poolwatch-accounts
  - poolwatch-audit.*
  - poolwatch-from-puppet.yml
  - inventory  # an admin's own may hold a token
  - tests
  - extensions
  - Makefile
  - library  # links, for a checkout
  - module_utils
  - action_plugins
