---
- name: Check the variables
  poolwatch_plan:

- name: Declare the probes
  ansible.builtin.import_tasks: declare.yml

- name: Have the program check its settings
  ansible.builtin.import_role:
    name: poolwatch_agent
    tasks_from: check
  when: poolwatch_limits_probe | bool

- name: Put the floors in place
  ansible.builtin.import_tasks: negotiator.yml

- name: Deploy the probes
  ansible.builtin.import_role:
    name: poolwatch_agent
    tasks_from: deploy

- name: Configure claims
  ansible.builtin.import_tasks: claims.yml

- name: Verify the probes
  ansible.builtin.import_role:
    name: poolwatch_agent
    tasks_from: verify
