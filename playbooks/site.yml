---
- name: Plan
  ansible.builtin.import_playbook: parts/plan.yml

- name: Check the settings
  ansible.builtin.import_playbook: parts/check.yml

- name: Deploy to the central managers and access points
  ansible.builtin.import_playbook: parts/servers.yml

- name: Verify the cron jobs
  ansible.builtin.import_playbook: parts/verify_cron.yml

- name: Deploy to the execute points
  ansible.builtin.import_playbook: parts/workers.yml

- name: Finish
  ansible.builtin.import_playbook: parts/finish.yml
  vars:
    __poolwatch_playbook: {checkout: site.yml, collection: poolwatch.htcondor.site}
