---
scenario:
  name: poolwatch_ads
