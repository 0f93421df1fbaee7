---
scenario:
  name: poolwatch_attrs
