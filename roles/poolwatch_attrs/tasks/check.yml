---
- name: Names and values are fit for HTCondor's configuration
  poolwatch_attrs_check:
    record: "{{ poolwatch_attrs_record }}"
    glidein: "{{ poolwatch_attrs_glidein }}"
    history_length: "{{ poolwatch_attrs_history_length }}"
    slot: "{{ poolwatch_attrs_slot }}"
