---
poolwatch_attrs_record: [Machine, OpSysAndVer]
poolwatch_attrs_glidein: [GLIDEIN_ResourceName]
poolwatch_attrs_history_length: 5
poolwatch_attrs_enforce: false
poolwatch_attrs_slot: {}
poolwatch_attrs_canary: false
poolwatch_attrs_canary_user: nobody
poolwatch_attrs_canary_submit: {}
poolwatch_attrs_canary_timeout: 300
