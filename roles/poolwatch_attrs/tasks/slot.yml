---
- name: Slots carry the site's attributes
  condor_config:
    name: 99_poolwatch-slot.conf
    daemon: startd
    attributes: "{{ poolwatch_attrs_slot }}"
  register: __poolwatch_attrs_slot
