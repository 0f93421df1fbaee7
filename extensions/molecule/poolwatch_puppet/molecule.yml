---
scenario:
  name: poolwatch_puppet
  test_sequence: [prepare, converge, idempotence, verify]
