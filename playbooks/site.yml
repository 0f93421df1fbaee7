---
- name: Plan
  ansible.builtin.import_playbook: parts/plan.yml

- name: Find the hosts that probe a limit
  ansible.builtin.import_playbook: parts/probes.yml
  tags: [limits]

- name: Deploy, or with --check say what a deploy would do
  ansible.builtin.import_playbook: "parts/{{ 'rehearse' if ansible_check_mode | default(false) else 'deploy' }}.yml"
