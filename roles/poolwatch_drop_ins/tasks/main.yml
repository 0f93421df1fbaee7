---
- name: The drop-ins are as planned, and the daemons that run have their values
  condor_drop_ins:
    drop_ins: "{{ __poolwatch_plan.drop_ins }}"
    slot_attributes: "{{ __poolwatch_plan.slot_attributes }}"
    deploy: "{{ __poolwatch_plan.deploy }}"
    ignore_puppet: "{{ __poolwatch_plan.ignore_puppet }}"
  when: __poolwatch_plan.drop_ins | length > 0 or (__poolwatch_plan.slot_attributes | length > 0 and not ansible_check_mode)
  register: __poolwatch_drop_ins
