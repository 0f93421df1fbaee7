---
- name: Deploy the cron jobs, on the central managers and the hosts that probe
  hosts: "{{ groups.__poolwatch_cron_hosts | default('!all') }}"
  gather_facts: false
  become: true
  any_errors_fatal: true
  vars:
    __poolwatch_play: cron_jobs
  roles:
    - {role: poolwatch_agent, tags: [always]}  # its plan follows the tags of every role that has a cron job

- name: Deploy to the execute points, a batch at a time
  hosts: condor_execute_points
  gather_facts: false
  become: true
  serial: "{{ hostvars.localhost.__poolwatch_batches | default('100%') }}"
  max_fail_percentage: 0
  roles:
    - {role: poolwatch_execute_point, tags: [always]}  # poolwatch_attrs and poolwatch_limits, in one call

- name: Deploy to the access points, a batch at a time
  hosts: condor_access_points
  gather_facts: false
  become: true
  serial: "{{ hostvars.localhost.__poolwatch_batches | default('100%') }}"
  max_fail_percentage: 0
  any_errors_fatal: true
  vars:
    __poolwatch_play: access_point
  roles:
    - {role: poolwatch_agent, tags: [agent]}
    - {role: poolwatch_jobs, tags: [jobs]}
    - {role: poolwatch_limits, tags: [limits]}
    - {role: poolwatch_attrs, tags: [attrs]}  # last, so that its canary job meets the others' rules

- name: Verify the accounts
  hosts: condor_access_points
  gather_facts: false
  become: true
  any_errors_fatal: true
  vars:
    __poolwatch_play: accounts
  roles:
    - role: poolwatch_jobs
      tags: [jobs]

# Last of all, so that a deploy that fails leaves no new limit in the way of a job.
- name: Apply the new limits, and define the metrics
  hosts: "{{ groups.__poolwatch_cron_hosts | default('!all') }}"
  gather_facts: false
  become: true
  any_errors_fatal: true
  vars:
    __poolwatch_play: central_manager
  roles:
    - {role: poolwatch_ads, tags: [ads]}
    - {role: poolwatch_limits, tags: [limits]}

- name: List the execute points that could not be reached
  ansible.builtin.import_playbook: unreachable.yml
  vars:
    __poolwatch_playbook: {checkout: site.yml, collection: poolwatch.htcondor.site}
