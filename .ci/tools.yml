# The linters, and the servers that tests start: Prometheus, an RTSP server and an MQTT broker.
channels:
  - conda-forge
dependencies:
  - golangci-lint=2.12.2
  - ruff=0.16
  - mypy=2.3
  - biome=2.4.10
  - prometheus=2.34
  - mediamtx=1.17
  - mosquitto=2.0
