---
- name: Check the variables
  poolwatch_plan:

- name: Install the program
  ansible.builtin.import_tasks: program.yml

- name: Let it publish
  ansible.builtin.import_tasks: publisher.yml
  when: poolwatch_agent_publisher | bool
