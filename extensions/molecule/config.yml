---
# Shared by every scenario: `default` creates and destroys the pool, and each role has a scenario of its own.
shared_state: true
prerun: false
ansible:
  executor:
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_PROJECT_DIRECTORY}/inventory/lab
  env:
    ANSIBLE_ROLES_PATH: ${MOLECULE_PROJECT_DIRECTORY}/roles
    ANSIBLE_LIBRARY: ${MOLECULE_PROJECT_DIRECTORY}/library
    ANSIBLE_MODULE_UTILS: ${MOLECULE_PROJECT_DIRECTORY}/module_utils
    ANSIBLE_ACTION_PLUGINS: ${MOLECULE_PROJECT_DIRECTORY}/action_plugins
    ANSIBLE_PIPELINING: "true"
    PYTHONPATH: ${MOLECULE_PROJECT_DIRECTORY}/tests/lab/startup:${PYTHONPATH}
scenario:
  test_sequence: [converge, idempotence, verify]
