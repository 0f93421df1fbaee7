---
- name: Create the test pool
  hosts: localhost
  gather_facts: false
  tasks:
    - name: The pool runs, until it is destroyed or the process LAB_OWNER ends
      ansible.builtin.command:
        cmd: "{{ ansible_playbook_python | quote }} -m lab up --hurry --owner={{ lookup('env', 'LAB_OWNER') or 0 }}"
        chdir: "{{ playbook_dir }}/../../../tests"
      changed_when: true
