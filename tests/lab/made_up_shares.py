"""Accounting ads that no negotiator sent."""

from poolwatch.slots.shares import ROOT, Shares

UPDATED = 1000


def user(name, priority=500, used=0, **more):
    figures = {"Priority": priority, "PriorityFactor": 1000, "WeightedResourcesUsed": used, "Ceiling": -1, "Floor": 0}
    return {"Name": f"{name}@pool", "LastUpdate": UPDATED, **figures, **more}


def group(name, quota, used=0, policy="no", **more):
    figures = {"EffectiveQuota": quota, "SubtreeQuota": quota, "WeightedResourcesUsed": used, "Requested": used}
    return {"Name": name, "IsAccountingGroup": True, "LastUpdate": UPDATED, "SurplusPolicy": policy, **figures, **more}


def shares(*ads):
    return Shares([group(ROOT, 0), *ads])
