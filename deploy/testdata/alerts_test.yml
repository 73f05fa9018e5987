rule_files: [../alerts.yml]
evaluation_interval: 1m

tests:
  - name: a service that stays away, but not one that restarts
    interval: 1m
    input_series:
      - {series: 'up{job="frameloom", instance="gone"}', values: 1 0 0 0}
      - {series: 'up{job="frameloom", instance="restarted"}', values: 1 1 1 0}
      - {series: 'up{job="other", instance="other"}', values: 0x3}
    alert_rule_test:
      - alertname: FrameloomDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, job: frameloom, instance: gone}
            exp_annotations: {summary: Frameloom on gone does not answer.}

  - name: a camera that stays down, but not one that blinks or is removed, nor an idle source of requests
    interval: 1m
    input_series:
      - {series: 'frameloom_source_up{source="door"}', values: 1 0 0 0 0}
      - {series: 'frameloom_source_up{source="blinks"}', values: 0 1 0 1 0}
      - {series: 'frameloom_source_up{source="removed"}', values: 0 0 0 stale}
      - {series: 'frameloom_source_up{source="requests"}', values: 0x4}
      - {series: 'frameloom_source_reconnects_total{source="door"}', values: 0x4}
      - {series: 'frameloom_source_reconnects_total{source="blinks"}', values: 0 1 1 2 2}
      - {series: 'frameloom_source_reconnects_total{source="removed"}', values: 0 0 0 stale}
    alert_rule_test:
      - alertname: FrameloomCameraDown
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: warning, source: door}
            exp_annotations: {summary: Camera door is down. GET /api/sources says why.}

  - name: drops for all reasons together, but not a few, nor a camera with no frames
    interval: 1m
    input_series:
      - {series: 'frameloom_frames_dropped_total{source="door", reason="overflow"}', values: 0+10x10}
      - {series: 'frameloom_frames_dropped_total{source="door", reason="behind"}', values: 0+10x10}
      - {series: 'frameloom_frames_dropped_total{source="door", reason="packets"}', values: 0+10x10}
      - {series: 'frameloom_frame_latency_seconds_count{source="door"}', values: 0+120x10}
      - {series: 'frameloom_frames_dropped_total{source="few", reason="behind"}', values: 0+10x10}
      - {series: 'frameloom_frame_latency_seconds_count{source="few"}', values: 0+300x10}
      - {series: 'frameloom_frames_dropped_total{source="down", reason="behind"}', values: 9x10}
      - {series: 'frameloom_frame_latency_seconds_count{source="down"}', values: 9x10}
    alert_rule_test:
      - {alertname: FrameloomFallingBehind, eval_time: 4m}
      - alertname: FrameloomFallingBehind
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, source: door}
            exp_annotations: {summary: "Camera door drops 20% of its frames. Lower its fps, or add cores."}

  - name: late results
    interval: 1m
    input_series:
      - {series: 'frameloom_frame_latency_seconds_bucket{source="door", le="1"}', values: 0+50x10}
      - {series: 'frameloom_frame_latency_seconds_bucket{source="door", le="5"}', values: 0+100x10}
      - {series: 'frameloom_frame_latency_seconds_bucket{source="door", le="+Inf"}', values: 0+100x10}
      - {series: 'frameloom_frame_latency_seconds_bucket{source="quick", le="1"}', values: 0+100x10}
      - {series: 'frameloom_frame_latency_seconds_bucket{source="quick", le="+Inf"}', values: 0+100x10}
    alert_rule_test:
      - alertname: FrameloomResultsLate
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, source: door}
            exp_annotations: {summary: Results of door take more than 2 seconds.}

  - name: errors that go on, but not one burst
    interval: 1m
    input_series:
      - {series: 'frameloom_node_errors_total{node="out"}', values: 0+1x10}
      - {series: 'frameloom_node_errors_total{node="decode"}', values: 0x8 50 50}
    alert_rule_test:
      - alertname: FrameloomErrors
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, node: out}
            exp_annotations: {summary: Node out keeps failing. The log says why.}

  - name: events that wait with none going out, but not a queue that moves, and then the first that is lost
    interval: 1m
    input_series:
      - {series: 'frameloom_events_waiting{node="away"}', values: 1+1x10}
      - {series: 'frameloom_events_delivered_total{node="away"}', values: 7x10}
      - {series: 'frameloom_events_refused_total{node="away"}', values: 0x9 1}
      - {series: 'frameloom_events_failed_total{node="away"}', values: 0x10}
      - {series: 'frameloom_events_waiting{node="busy"}', values: 5x10}
      - {series: 'frameloom_events_delivered_total{node="busy"}', values: 0+9x10}
    alert_rule_test:
      - {alertname: FrameloomEventsLost, eval_time: 9m}
      - alertname: FrameloomEventsStuck
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, node: away}
            exp_annotations: {summary: Node away cannot deliver its events. The log says why.}
      - alertname: FrameloomEventsLost
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, node: away}
            exp_annotations: {summary: Node away has lost events. The log says why.}
