groups:
  - name: frameloom
    rules:
      - alert: FrameloomDown
        expr: up{job="frameloom"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Frameloom on {{ $labels.instance }} does not answer.

      - alert: FrameloomCameraDown
        # Only cameras count their reconnections; a source of files or requests is at 0 whenever it is idle.
        expr: (frameloom_source_up and frameloom_source_reconnects_total) == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Camera {{ $labels.source }} is down. GET /api/sources says why.

      - alert: FrameloomFallingBehind
        # Frames that fps skips are neither dropped nor analysed, so they play no part.
        expr: >-
          sum without (reason) (rate(frameloom_frames_dropped_total[2m]))
          / (sum without (reason) (rate(frameloom_frames_dropped_total[2m])) + rate(frameloom_frame_latency_seconds_count[2m]))
          > 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Camera {{ $labels.source }} drops {{ $value | humanizePercentage }} of its frames. Lower its fps, or add cores.

      - alert: FrameloomResultsLate
        expr: histogram_quantile(0.99, rate(frameloom_frame_latency_seconds_bucket[2m])) > 2
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Results of {{ $labels.source }} take more than 2 seconds.

      - alert: FrameloomErrors
        # One error leaves the window before the alert fires.
        expr: rate(frameloom_node_errors_total[2m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Node {{ $labels.node }} keeps failing. The log says why.

      - alert: FrameloomEventsStuck
        expr: (frameloom_events_waiting unless rate(frameloom_events_delivered_total[2m]) > 0) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Node {{ $labels.node }} cannot deliver its events. The log says why.

      - alert: FrameloomEventsLost
        expr: increase(frameloom_events_refused_total[5m]) + increase(frameloom_events_failed_total[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: Node {{ $labels.node }} has lost events. The log says why.
