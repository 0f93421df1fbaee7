---
- name: This release of the program is installed
  poolwatch_release:
    python: "{{ poolwatch_agent_python }}"
