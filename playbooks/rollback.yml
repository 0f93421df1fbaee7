---
- name: Find the hosts that probe a limit
  ansible.builtin.import_playbook: parts/probes.yml

- name: Undo the pool's last deploy
  hosts: condor_central_managers:condor_access_points:condor_execute_points:__poolwatch_probes
  gather_facts: false
  become: true
  tasks:
    - name: Read this host's last deploy
      poolwatch_undo:
        step: report
      register: __poolwatch_undo

    - name: The pool's last deploy is the newest of them  # noqa: run-once[task]
      ansible.builtin.set_fact:
        __poolwatch_last: "{{ (deploys | sort(attribute='time') | last).name if deploys else '' }}"
      vars:
        deploys: "{{ ansible_play_hosts | map('extract', hostvars, ['__poolwatch_undo', 'last_deploy']) | select | list }}"
      run_once: true

    - name: The host is as that deploy found it
      poolwatch_undo:
        step: roll_back
        deploy: "{{ __poolwatch_last }}"
      when: __poolwatch_undo.last_deploy.name | default(none) == __poolwatch_last
