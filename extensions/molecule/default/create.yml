---
- name: Create the test pool
  hosts: localhost
  gather_facts: false
  tasks:
    - name: The pool runs, until it is destroyed or the process LAB_OWNER ends
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, lab, up, "--owner={{ lookup('env', 'LAB_OWNER') or 0 }}"]
        chdir: "{{ playbook_dir }}/../../../tests"
      changed_when: true
