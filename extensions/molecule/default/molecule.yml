---
scenario:
  test_sequence: [create, destroy]
