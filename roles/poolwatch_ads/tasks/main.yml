---
- name: Check the variables
  ansible.builtin.import_tasks: check.yml

- name: Deploy the publisher
  ansible.builtin.import_tasks: deploy.yml

- name: Verify the publisher
  ansible.builtin.import_tasks: verify.yml
