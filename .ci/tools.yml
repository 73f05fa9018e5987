# The linters, and the Prometheus server that scrapes the program in tests.
channels:
  - conda-forge
dependencies:
  - golangci-lint=2.12.2
  - ruff=0.16
  - mypy=2.3
  - prometheus=2.34
