"""For Ansible on the controller, which is short-lived and spends a sixth of its time collecting garbage."""

import gc

gc.disable()
