---
# poolwatch uses ansible.builtin alone, so it works on a controller with no internet.
collections: []
roles: []
