---
- name: The collector has the ads of a cycle that cron started since the deploy (waits for cron)
  condor_ad_check:
    heartbeat: ads
    newer_than: "{{ __poolwatch_ads_job.deployed_at | default(omit) }}"
    timeout: "{{ poolwatch_ads_verify_timeout | int or omit }}"
