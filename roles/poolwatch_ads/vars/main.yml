---
__poolwatch_ads_settings:
  submitter_types: "{{ poolwatch_ads_submitter_types }}"
  on_osg: "{{ poolwatch_ads_on_osg }}"
  ces: "{{ poolwatch_ads_ces }}"
  ce_collectors: "{{ poolwatch_ads_ce_collectors }}"
  interval_minutes: "{{ poolwatch_ads_interval_minutes }}"
  source_timeout: "{{ poolwatch_ads_source_timeout }}"
  deadline: "{{ poolwatch_ads_deadline }}"
  forget_after_hours: "{{ poolwatch_ads_forget_after_hours }}"
