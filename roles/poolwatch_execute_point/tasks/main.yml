---
- name: The host has a plan
  poolwatch_plan:
    roles: [attrs, limits]
    play: execute_point
    pool: "{{ __poolwatch_pool }}"
  register: __poolwatch_plan

- name: Slots carry the site's attributes, and claims on limits are not reused
  ansible.builtin.import_role:
    name: poolwatch_drop_ins
  # A large pool always has a few that are down, and they are listed at the end.
  ignore_unreachable: "{{ ansible_check_mode or group_names | intersect(['condor_access_points', '__poolwatch_cron_hosts']) | length == 0 }}"
