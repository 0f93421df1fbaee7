---
- name: Check the variables
  poolwatch_plan:

- name: Read what Puppet set up
  ansible.builtin.import_tasks: read.yml

- name: Make room for poolwatch
  ansible.builtin.import_tasks: prepare.yml

- name: Retire the old cron entries
  ansible.builtin.import_tasks: retire.yml
