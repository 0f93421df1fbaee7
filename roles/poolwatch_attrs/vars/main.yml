---
__poolwatch_attrs_recorded: "{{ [poolwatch_attrs_record, poolwatch_attrs_glidein] | flatten }}"
