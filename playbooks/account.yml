---
- name: Fetch a copy of each access point's accounts
  hosts: condor_access_points
  gather_facts: false
  vars:
    __poolwatch_copies: &copies "{{ poolwatch_account_directory | default(lookup('ansible.builtin.env', 'PWD') ~ '/poolwatch-accounts') }}"
  tasks:
    - name: The controller has a folder for them, which others cannot read
      ansible.builtin.file:
        path: "{{ __poolwatch_copies }}"
        state: directory
        mode: u=rwx,go=
      delegate_to: localhost
      become: false
      run_once: true  # noqa: run-once[task]

    - name: Copy and fetch
      when: poolwatch_jobs_account | default(true) | bool
      block:
        # The connecting user's, since with become a fetch would hold the whole file in memory.
        - name: The host has a private folder for its copy
          ansible.builtin.tempfile:
            state: directory
            path: /var/tmp
          become: false
          register: __poolwatch_scratch

        - name: The store is copied as it stands at one moment
          ansible.builtin.command:
            argv: [/usr/local/bin/poolwatch, account, copy, "{{ __poolwatch_scratch.path }}/copy"]
          become: true
          changed_when: true

        - name: The connecting user can read the copy
          ansible.builtin.file:
            path: "{{ __poolwatch_scratch.path }}/copy"
            owner: "{{ __poolwatch_scratch.uid }}"
          become: true

        - name: The copy is on the controller
          ansible.builtin.fetch:
            src: "{{ __poolwatch_scratch.path }}/copy"
            dest: "{{ __poolwatch_copies }}/{{ inventory_hostname }}.sqlite"
            flat: true
          become: false

      always:
        - name: No copy stays on the host
          ansible.builtin.file:
            path: "{{ __poolwatch_scratch.path }}"
            state: absent
          become: true
          when: __poolwatch_scratch.path is defined

# It has the earlier copy of a host that failed, or that is gone, and says when that was last added to.
- name: Write the whole pool's report
  hosts: localhost
  gather_facts: false
  vars:
    __poolwatch_copies: *copies
  tasks:
    - name: The report is written, as a page and as CSV
      poolwatch_account_report:
        directory: "{{ __poolwatch_copies }}"
        access_points: "{{ groups.condor_access_points | default([]) }}"
        options: "{{ poolwatch_account_options | default('') }}"
        rates: "{{ hostvars[groups.condor_access_points[0]].poolwatch_jobs_account_rates | default({}) }}"
