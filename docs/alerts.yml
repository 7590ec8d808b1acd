# Example alert rules for Prometheus. Every node reports the queues of the whole cluster, hence `max by`.
groups:
  - name: muster
    rules:
      - alert: MusterUnavailable
        expr: muster_available == 0
        for: 1m
        labels: {severity: page}
        annotations: {summary: "{{ $labels.instance }} cannot reach a leader for every shard"}
      - alert: MusterNodeDown
        expr: max(muster_nodes{state="down"}) > 0
        for: 5m
        labels: {severity: ticket}
        annotations: {summary: "A member is down; see `muster cluster status`"}
      - alert: MusterActorsRestarting
        expr: increase(muster_restarts_total[10m]) > 3
        labels: {severity: ticket}
        annotations: {summary: "{{ $labels.branch }} keeps restarting on {{ $labels.instance }}; see `muster tree`"}
      - alert: MusterJobsWaitTooLong
        expr: max by (queue) (muster_queue_oldest_ready_seconds) > 300 unless max by (queue) (muster_queue_paused) == 1
        for: 5m
        labels: {severity: page}
        annotations: {summary: "A job of {{ $labels.queue }} has been ready for over five minutes"}
      - alert: MusterQueueHasNoWorker
        # A plain Redis or SQS client takes jobs without being counted as a worker.
        expr: >-
          max by (queue) (muster_queue_jobs{status="ready"}) > 0 and max by (queue) (muster_queue_workers) == 0
          unless max by (queue) (rate(muster_queue_jobs_out_total[5m])) > 0
          unless max by (queue) (muster_queue_paused) == 1
        for: 2m
        labels: {severity: ticket}
        annotations: {summary: "{{ $labels.queue }} has jobs and no worker; see `muster workers`"}
      - alert: MusterJobsFailing
        # Over a tenth of the attempts, and over five of them.
        expr: >-
          max by (queue) (increase(muster_job_failures_total[10m])) > 5
          and 9 * max by (queue) (rate(muster_job_failures_total[10m]))
          > max by (queue) (rate(muster_jobs_finished_total{status="succeeded"}[10m]))
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: "Over a tenth of the attempts in {{ $labels.queue }} fail"}
      - alert: MusterJobsDying
        expr: max by (queue) (delta(muster_queue_jobs{status="dead"}[15m])) > 0
        labels: {severity: ticket}
        annotations: {summary: "Jobs of {{ $labels.queue }} are dying; see `muster jobs QUEUE --status dead`"}
      - alert: MusterGroupLagging
        expr: max by (topic, group) (muster_topic_group_lag_records) > 100000
        for: 15m
        labels: {severity: ticket}
        annotations: {summary: "{{ $labels.group }} is far behind on {{ $labels.topic }}"}
