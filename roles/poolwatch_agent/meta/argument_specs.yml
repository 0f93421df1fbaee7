---
argument_specs:
  main:
    short_description: Install the poolwatch program
    options:
      poolwatch_agent_publisher:
        description: >-
          When the role is used alone, also create the user `poolwatch`, its token and its right to publish.
          `site.yml` does so on central managers only.
        type: bool
        default: true
      poolwatch_agent_token:
        description: An IDTOKEN to publish with, best kept in a vault. If empty, the host signs one.
        type: str
        default: ""
        no_log: true
      poolwatch_agent_python:
        description: The interpreter for the program. If empty, the first that has HTCondor's bindings.
        type: str
        default: ""
      poolwatch_agent_verify_timeout:
        description: Seconds to wait for cron's first cycle. With 0, the longest interval and deadline, and 15 more.
        type: int
        default: 0
