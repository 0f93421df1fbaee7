---
- name: Deploy to the execute points, a batch at a time
  hosts: condor_execute_points
  gather_facts: false
  become: true
  serial: "{{ hostvars.localhost.__poolwatch_batches | default('100%') }}"
  max_fail_percentage: 0
  ignore_unreachable: true
  vars:
    __poolwatch_limits_of_pool: "{{ __poolwatch_plan.limits }}"
  environment: &deploy
    POOLWATCH_DEPLOY: "{{ __poolwatch_plan.deploy }}"
    POOLWATCH_PUPPET: "{{ poolwatch_puppet_mode | default('') }}"
  tasks:
    - name: Advertise the site's slot attributes
      ansible.builtin.import_role:
        name: poolwatch_attrs
        tasks_from: slot
      tags: [attrs]

    - name: Configure claims on limits
      ansible.builtin.import_role:
        name: poolwatch_limits
        tasks_from: claims
      when: __poolwatch_attrs_slot | default({}) is reachable
      tags: [limits]

    # Where nothing changed, reading the values back from the running startd was proof enough.
    - name: Find the new slot attributes in the collector
      ansible.builtin.import_role:
        name: poolwatch_attrs
        tasks_from: verify_slot
      when: __poolwatch_attrs_slot is undefined or __poolwatch_attrs_slot is changed
      tags: [attrs]

    - name: Note those that could not be reached
      ansible.builtin.group_by:
        key: __poolwatch_dead
      when: results | select('unreachable') | list | length > 0
      vars:
        results:
          - "{{ __poolwatch_attrs_slot | default({}) }}"
          - "{{ __poolwatch_limits_claims | default({}) }}"
          - "{{ __poolwatch_attrs_slot_seen | default({}) }}"
      changed_when: false
      tags: [always]

- name: Run a real job, where that is asked for
  hosts: condor_access_points
  gather_facts: false
  become: true
  any_errors_fatal: true
  tasks:
    - name: Find the slot attributes in its history
      ansible.builtin.import_role:
        name: poolwatch_attrs
        tasks_from: verify_history
      when: poolwatch_attrs_canary | bool
      tags: [attrs]

- name: List the execute points that could not be reached
  hosts: "{{ groups.__poolwatch_dead | default('!all') }}"
  gather_facts: false
  run_once: true  # noqa: run-once[play]
  tags: [always]
  vars:
    playbook: "{{ 'poolwatch.htcondor.site' if 'ansible_collections' in playbook_dir else 'site.yml' }}"
    dead: "{{ ansible_play_hosts_all }}"
  tasks:
    - name: These execute points were left as they were
      ansible.builtin.debug:
        msg:
          - "Could not reach: {{ dead | join(', ') }}"
          - "To retry them: ansible-playbook -i {{ ansible_inventory_sources | map('quote') | join(' -i ') }} {{ playbook }} --limit {{ dead | join(',') }}"
