---
# Alerts on poolwatch's metrics, which docs/metrics.md describes.
#
# Each central manager exports the whole pool, so what is true of the pool is grouped to fire once. If one Prometheus
# watches several pools, give their targets a label `pool`. The node exporter serves a file for ever, so such alerts
# pass over a file that is three minutes old.
groups:
  - name: poolwatch
    rules:
      # By the file's own time, or one dead `metrics` job would accuse all the others.
      - alert: PoolwatchCronJobDead
        expr: >-
          -htcondor_poolwatch_cron_job_heartbeat_timestamp_seconds{cron_job!="metrics"}
          + on (instance, job) group_left () htcondor_poolwatch_export_timestamp_seconds
          > 2 * htcondor_poolwatch_cron_job_interval_seconds + 60
        labels: {severity: critical}
        annotations:
          summary: The cron job {{ $labels.cron_job }} on {{ $labels.host }} has missed two cycles
          description: Run `poolwatch health` on that host to see why.

      - alert: PoolwatchCronJobDead
        expr: time() - htcondor_poolwatch_export_timestamp_seconds > 180
        labels: {severity: critical, cron_job: metrics}
        annotations:
          summary: Cron has stopped writing the metrics on {{ $labels.instance }}
          description: If cron itself is dead, so is every other job. Run `poolwatch health` on that host.

      # A heartbeat is lost after a day, or with its collector. A job may run as seldom as once an hour.
      - alert: PoolwatchHeartbeatMissing
        expr: >-
          htcondor_poolwatch_cron_job_scheduled
          unless htcondor_poolwatch_cron_job_heartbeat_timestamp_seconds
          unless on (instance) htcondor_poolwatch_collector_up == 0
        for: 65m
        labels: {severity: critical}
        annotations:
          summary: The cron job {{ $labels.cron_job }} on {{ $labels.host }} is scheduled and has no heartbeat
          description: Run `poolwatch health` on that host to see why.

      - alert: PoolwatchMetricsMissing
        expr: >-
          last_over_time(htcondor_poolwatch_export_timestamp_seconds[6h])
          unless on (instance) htcondor_poolwatch_export_timestamp_seconds
          or absent(htcondor_poolwatch_export_timestamp_seconds)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Prometheus gets no poolwatch metrics from {{ or $labels.instance "any host" }}
          description: Check the node exporter, and that `poolwatch_ads_metrics` has `textfile`.

      - alert: PoolwatchCollectorDown
        expr: htcondor_poolwatch_collector_up == 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: The collector on {{ $labels.instance }} does not answer
          description: Run `poolwatch metrics` on that host to see the error.

      - alert: PoolwatchSourceUnreachable
        expr: >-
          max by (pool, source) (
          htcondor_poolwatch_cron_job_failing_source
          and on (instance) time() - htcondor_poolwatch_export_timestamp_seconds <= 180)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: poolwatch cannot read {{ $labels.source }}
          description: Its figures are unknown. `poolwatch health` has the reason.

      # By Prometheus's clock, since a limit falls by itself, also when nothing is left running to say so.
      - alert: PoolwatchLimitAtFloor
        expr: time() - htcondor_poolwatch_limit_expiry_timestamp_seconds >= 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The limit {{ $labels.limit }} has fallen to its floor on {{ $labels.instance }}
          description: Jobs that claim it may wait for nothing. `poolwatch limits explain` has the reason.

      - alert: PoolwatchVolumeFilling
        expr: >-
          min by (pool, limit) (
          predict_linear(htcondor_poolwatch_limit_free_bytes[1h], 4 * 3600)
          and htcondor_poolwatch_limit_free_bytes
          and htcondor_poolwatch_limit_free_bytes offset 30m
          and on (instance) time() - htcondor_poolwatch_export_timestamp_seconds <= 180) <= 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The volume of the limit {{ $labels.limit }} is full, or will be within four hours
          description: That is at the last hour's rate. `poolwatch limits explain` shows what jobs claim.

      - alert: PoolwatchSuspectMachine
        expr: >-
          max by (pool, machine) (
          htcondor_poolwatch_suspect_machine
          and on (instance) time() - htcondor_poolwatch_export_timestamp_seconds <= 180)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Jobs do worse on {{ $labels.machine }} than elsewhere
          description: Run `poolwatch machines` for the evidence.

      # A stalled job has no other waste. Each side is a series of its own, since only one has the label `kind`.
      - alert: PoolwatchGpusIdle
        expr: >-
          sum by (pool, user) (max by (pool, user, schedd, kind) (
          (htcondor_poolwatch_wasteful_gpus or htcondor_poolwatch_stalled_gpus > 0)
          and on (instance) time() - htcondor_poolwatch_export_timestamp_seconds <= 180))
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The jobs of {{ $labels.user }} leave {{ printf "%.1f" $value }} GPUs idle
          description: Run `poolwatch load --wasteful` and `poolwatch load --stalled` for the jobs.

      # The GPUs of a machine that is out of service are left out, since someone meant that.
      - alert: PoolwatchGpusFreeWhileJobsWait
        expr: >-
          max by (pool) (
          sum by (pool, instance) (htcondor_poolwatch_pool_idle_gpus{reason=~"stranded|fragmented|mismatch|held_back|awaiting_match"})
          and on (instance) htcondor_poolwatch_pool_waiting_gpu_jobs > 0
          and on (instance) time() - htcondor_poolwatch_export_timestamp_seconds <= 180) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: '{{ printf "%.1f" $value }} GPUs stay free while jobs wait for one'
          description: Run `poolwatch pool` for the reason and the fix.
