---
- name: Verify the search for stalled jobs
  hosts: cm
  gather_facts: false
  tasks:
    - name: A cycle reaches the collector
      ansible.builtin.command: poolwatch load publish --json
      register: cycle
      changed_when: false
      failed_when: "'0 of 0 running jobs stalled' not in cycle.stdout"

    - name: So does one of each other cron job
      ansible.builtin.command: poolwatch {{ item }} publish --json
      loop: [usage, machines, pool]
      register: cycle
      changed_when: false
      failed_when: (cycle.stdout | from_json).problems != []

- name: Verify the transform
  hosts: ap1
  gather_facts: false
  tasks:
    - name: The accounts can be read
      ansible.builtin.command: poolwatch account --json
      register: accounts
      changed_when: false
      failed_when: not (accounts.stdout | from_json).stores[0].collected

    - name: The schedd wraps a tagged job
      ansible.builtin.shell:
        cmd: job=$(condor_submit -terse -) && condor_q "${job%% *}" -af Cmd && condor_rm "${job%% *}"
        chdir: /tmp
        stdin: |
          executable = /bin/true
          hold = true
          should_transfer_files = yes
          MY.PoolwatchDag = "/d"
          queue
      become: true
      become_user: alice
      register: job
      changed_when: false
      failed_when: job.stdout_lines[:1] != ['/d/.poolwatch-wrap']
