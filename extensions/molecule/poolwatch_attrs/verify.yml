---
- name: Verify poolwatch_attrs
  hosts: condor_access_points
  gather_facts: false
  tasks:
    - name: A real job runs
      condor_canary_job:
        attributes: [SLOT_INFO, Machine]
        history_length: 5
        user: alice
        run: true
      register: canary

    - name: Its history has the slot's values
      ansible.builtin.assert:
        that: "canary.recorded == {'SLOT_INFO': 'rack 4', 'Machine': 'ep1.pool.test'}"
        fail_msg: It recorded {{ canary.recorded }}
