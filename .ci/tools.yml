# The linters, and the servers that tests start: Prometheus and an RTSP server.
channels:
  - conda-forge
dependencies:
  - golangci-lint=2.12.2
  - ruff=0.16
  - mypy=2.3
  - biome=2.4.10
  - prometheus=2.34
  - mediamtx=1.17
