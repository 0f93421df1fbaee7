---
scenario:
  name: poolwatch_agent
