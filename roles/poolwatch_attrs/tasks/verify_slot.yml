---
- name: The collector shows the site's attributes on this host's slots
  condor_ad_check:
    type: Machine
    this_host: true
    constraint: DynamicSlot =!= true
    expect: "{{ poolwatch_attrs_slot }}"
  when:
    - poolwatch_attrs_slot | length > 0
    - __poolwatch_attrs_slot.running | default(true)
  register: __poolwatch_attrs_slot_seen
  tags: [verify]
