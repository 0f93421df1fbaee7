---
# Advertised by every slot of these hosts.
poolwatch_attrs_slot:
  SLOT_INFO: rack 4
