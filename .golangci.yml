version: "2"

linters:
  default: standard
  enable: [copyloopvar, depguard, errorlint, gocritic, misspell, nilerr, nolintlint, revive, unconvert, unparam, usestdlibvars]
  settings:
    misspell:
      locale: UK
      mode: restricted
    gocritic:
      # It misreads the code that cgo generates.
      disabled-checks: [dupSubExpr]
    revive:
      rules:
        - name: package-comments
        - name: exported
          arguments: [disableStutteringCheck, disableChecksOnMethods]
        - name: error-strings
        - name: receiver-naming
    # The layout: what each part may import of this module. Tests may import anything.
    depguard:
      rules:
        device:
          list-mode: lax
          files: ["${base-path}/device/*.go", "${base-path}/device/cpu/**", "!$test"]
          deny: &ours [{pkg: github.com/frameloom/frameloom, desc: see the layout in docs/architecture.md}]
          allow: [github.com/frameloom/frameloom/device$]
        cuda:
          list-mode: lax
          files: ["${base-path}/device/cuda/**", "!$test"]
          deny: *ours
          allow: [github.com/frameloom/frameloom/device$, github.com/frameloom/frameloom/internal/cuda$]
        opencl:
          list-mode: lax
          files: ["${base-path}/device/opencl/**", "!$test"]
          deny: *ours
          allow: [github.com/frameloom/frameloom/device$, github.com/frameloom/frameloom/internal/opencl$]
        # It goes into the programs of `make test-gpu`, which have no OpenCV or FFmpeg.
        tensor:
          list-mode: lax
          files: ["${base-path}/drivers/image/tensor/**", "!$test"]
          deny: *ours
          allow:
            - github.com/frameloom/frameloom/device$
            - github.com/frameloom/frameloom/internal/resample
            - github.com/frameloom/frameloom/media$
        media:
          list-mode: lax
          files: ["${base-path}/media/*.go", "!$test"]
          deny: *ours
          allow: [github.com/frameloom/frameloom/device$]
        cv:
          list-mode: lax
          files: ["${base-path}/media/cv/**", "!$test"]
          deny: *ours
          allow:
            - github.com/frameloom/frameloom/device$
            - github.com/frameloom/frameloom/internal/ffmpeg
            - github.com/frameloom/frameloom/internal/opencv
            - github.com/frameloom/frameloom/media$
        stream:
          list-mode: lax
          files: ["${base-path}/stream/**", "!$test"]
          deny: *ours
          allow: [github.com/frameloom/frameloom/device$]
        flowunit:
          list-mode: lax
          files: ["${base-path}/flowunit/*.go", "!$test"]
          deny: *ours
          allow:
            - github.com/frameloom/frameloom/device$
            - github.com/frameloom/frameloom/internal/metrics
            - github.com/frameloom/frameloom/internal/suggest
            - github.com/frameloom/frameloom/stream
        unittest:
          list-mode: lax
          files: ["${base-path}/flowunit/unittest/**", "!$test"]
          deny: *ours
          allow:
            - github.com/frameloom/frameloom/device
            - github.com/frameloom/frameloom/flowunit$
            - github.com/frameloom/frameloom/graphs
            - github.com/frameloom/frameloom/scheduler
            - github.com/frameloom/frameloom/stream
        graphs:
          list-mode: lax
          files: ["${base-path}/graphs/**", "!$test"]
          deny: *ours
          allow:
            - github.com/frameloom/frameloom/device$
            - github.com/frameloom/frameloom/flowunit$
            - github.com/frameloom/frameloom/internal/suggest
            - github.com/frameloom/frameloom/internal/textfile
            - github.com/frameloom/frameloom/internal/yamltext
            - github.com/frameloom/frameloom/stream
        engine:
          list-mode: lax
          files: ["${base-path}/scheduler/**", "${base-path}/*.go", "!$test"]
          deny: *ours
          allow:
            - github.com/frameloom/frameloom/device$
            - github.com/frameloom/frameloom/device/cpu
            - github.com/frameloom/frameloom/flowunit$
            - github.com/frameloom/frameloom/graphs
            - github.com/frameloom/frameloom/internal/metrics
            - github.com/frameloom/frameloom/internal/suggest
            - github.com/frameloom/frameloom/scheduler
            - github.com/frameloom/frameloom/stream
        drivers:
          list-mode: lax
          files: ["${base-path}/drivers/**", "!$test"]
          deny:
            - {pkg: github.com/frameloom/frameloom$, desc: units do not know the engine}
            - {pkg: github.com/frameloom/frameloom/cmd, desc: units do not know the command line}
            - {pkg: github.com/frameloom/frameloom/flowunit/unittest, desc: it is for tests}
            - {pkg: github.com/frameloom/frameloom/internal/cuda, desc: units reach a GPU through device/cuda}
            - {pkg: github.com/frameloom/frameloom/internal/devicetest, desc: it is for tests}
            - {pkg: github.com/frameloom/frameloom/internal/opencl, desc: units reach a GPU through device.Launcher}
            - {pkg: github.com/frameloom/frameloom/scheduler, desc: units do not know the engine}
        cgo:
          list-mode: lax
          files: ["!**/internal/**"]
          deny: [{pkg: C$, desc: C stays in the binding packages under internal/}]
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/frameloom/frameloom]
