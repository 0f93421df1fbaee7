---
poolwatch_agent_publisher: true
poolwatch_agent_token: ""
poolwatch_agent_python: ""
