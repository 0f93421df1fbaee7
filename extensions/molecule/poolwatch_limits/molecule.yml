---
scenario:
  name: poolwatch_limits
