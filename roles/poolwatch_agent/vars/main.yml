---
__poolwatch_agent_scheduled: "{{ __poolwatch_jobs | default({}) | dict2items | rejectattr('value', 'none') | map(attribute='key') }}"
