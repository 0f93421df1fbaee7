---
- name: Deploy poolwatch, then verify it
  ansible.builtin.import_playbook: playbooks/site.yml
