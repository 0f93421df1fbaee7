---
- name: Destroy the test pool
  hosts: localhost
  gather_facts: false
  tasks:
    - name: The pool is gone
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, lab, down]
        chdir: "{{ playbook_dir }}/../../../tests"
      changed_when: true
