---
argument_specs:
  main:
    short_description: Record slot attributes in job history
    options:
      poolwatch_attrs_record:
        description: Slot attributes to record in each job, through `SUBMIT_ATTRS` and `JobMachineAttrs`.
        type: list
        elements: str
        default: [Machine, OpSysAndVer]
      poolwatch_attrs_glidein:
        description: Slot attributes that mark a glidein. They are recorded too, since `RunningJobsOSG` needs them.
        type: list
        elements: str
        default: [GLIDEIN_ResourceName]
      poolwatch_attrs_history_length:
        description: How many starts a job remembers, from 1 to 100. A larger value of the site's stays.
        type: int
        default: 5
      poolwatch_attrs_enforce:
        description: Also append to the `SYSTEM_` settings, so that a user's own list cannot drop the attributes.
        type: bool
        default: false
      poolwatch_attrs_slot:
        description: Attributes that an execute point advertises. Text, numbers, booleans and lists keep their type.
        type: dict
        default: {}
      poolwatch_attrs_canary:
        description: Verify with a real job on each access point, and not only with a dry-run submit.
        type: bool
        default: false
      poolwatch_attrs_canary_user:
        description: The ordinary user who submits. A real job needs a real account.
        type: str
        default: nobody
      poolwatch_attrs_canary_submit:
        description: More submit commands for that job, such as `accounting_group`.
        type: dict
        default: {}
      poolwatch_attrs_canary_timeout:
        description: Seconds to wait for the real job.
        type: int
        default: 300
