# Everything that is installed goes under $(NATIVE); nothing needs root.
NATIVE ?= $(CURDIR)/.native
LIBS   := $(NATIVE)/env
TOOLS  := $(NATIVE)/tools
DEVICES := $(NATIVE)/devices
PEERS  := $(NATIVE)/peers
HOPS   := $(NATIVE)/hop-peers
TRACK  := $(NATIVE)/track-peers
PACK   := $(NATIVE)/packing
PREFIX ?= $(HOME)/.local

ifneq ($(words $(NATIVE)),1)
$(error conda packages cannot live in a path with spaces; name another folder: make NATIVE=$$HOME/.frameloom-native $(MAKECMDGOALS))
endif

# What `go` needs to find the native libraries, now and when the program runs.
export CGO_ENABLED     := 1
export PKG_CONFIG      := $(LIBS)/bin/pkg-config
export PKG_CONFIG_PATH := $(LIBS)/lib/pkgconfig
export CGO_LDFLAGS     := -L$(LIBS)/lib -Wl,-rpath,$(LIBS)/lib -Wl,--as-needed
# Tests make their clips with the pinned ffmpeg, and check against the pinned ffprobe.
export PATH            := $(NATIVE)/bin:$(PATH)

PURE_GO := . ./device ./device/cpu ./media ./stream/... ./flowunit/... ./graphs/... ./scheduler/... ./examples/polynomial

.PHONY: build package dist install uninstall demo test test-gpu lint gpu-runtime bench bench-speed bench-matrix bench-less bench-python bench-fleet bench-hops bench-tracking bench-counting bench-cameras soak accuracy env prerequisites clean

build: $(LIBS)/.done
	go build -o bin/frameloom ./cmd/frameloom

# The folder that dist and install are made of. --gc-sections drops unused bindings of OpenCV, and so some of its libraries.
package: $(LIBS)/.done $(PACK)/.done
	go build -trimpath -buildvcs=true -ldflags='-s -w -extldflags=-Wl,--gc-sections' -o bin/frameloom.unpacked ./cmd/frameloom
	PATH="$(PACK)/bin:$$PATH" $(LIBS)/bin/python -EsB scripts/package/gather.py bin/frameloom.unpacked $(LIBS) bin/package

dist: package
	@scripts/package/archive.sh bin/package dist

install uninstall: export PREFIX := $(PREFIX)
install: package
	@scripts/package/install.sh "$$PREFIX" bin/package

uninstall:
	@scripts/package/install.sh "$$PREFIX" --remove

demo: build
	@scripts/demo.sh $(LIBS)

test: build $(DEVICES)/.done
	CGO_ENABLED=0 go test $(PURE_GO)
	go test -race -timeout 30m ./...

# These programs link none of the native libraries, so bin/gpu/ can be copied to the machine that has the GPU.
test-gpu: CGO_LDFLAGS :=
test-gpu:
	go test -c -trimpath -ldflags=-s -o bin/gpu/suite ./benchmarks/gpu/suite
	go build -trimpath -ldflags=-s -o bin/gpu/bench ./benchmarks/gpu
	cp benchmarks/gpu/run.sh benchmarks/gpu_torch.py bin/gpu/
	@$(foreach lib,$(wildcard $(DEVICES)/targets/*/lib),LD_LIBRARY_PATH="$${LD_LIBRARY_PATH:+$$LD_LIBRARY_PATH:}$(lib)") bin/gpu/run.sh $(ARGS)

lint: $(LIBS)/.done $(TOOLS)/.done $(PEERS)/.done
	$(TOOLS)/bin/golangci-lint run
	$(TOOLS)/bin/biome ci --error-on-warnings
	$(TOOLS)/bin/ruff check
	$(TOOLS)/bin/ruff format --check
	$(TOOLS)/bin/mypy --python-executable $(PEERS)/bin/python

# All benchmarks but the soak, one after another. Each part also takes ARGS by itself.
bench:
	$(MAKE) -j1 -k $(addprefix bench-,speed matrix less counting tracking python cameras fleet hops) accuracy

bench-matrix: build $(PEERS)/.done
	go build -o bin/ ./examples/tall ./examples/embed
	$(PEERS)/bin/python benchmarks/matrix.py $(ARGS)

bench-less: build $(PEERS)/.done
	$(PEERS)/bin/python benchmarks/less.py $(ARGS)

bench-python: $(LIBS)/.done
	go test ./drivers/python -run NONE -bench .

bench-fleet: $(LIBS)/.done
	go run ./benchmarks/fleet $(ARGS)

bench-speed: build $(PEERS)/.done
	go build -o bin/floor ./benchmarks/floor
	$(PEERS)/bin/python benchmarks/speed.py $(ARGS)

bench-cameras: build $(PEERS)/.done $(TOOLS)/.done
	go build -o bin/floor ./benchmarks/floor
	PATH="$$PATH:$(TOOLS)/bin" $(PEERS)/bin/python benchmarks/cameras.py $(ARGS)

soak: build $(PEERS)/.done $(TOOLS)/.done
	PATH="$$PATH:$(TOOLS)/bin" $(PEERS)/bin/python benchmarks/soak.py $(ARGS)

gpu-runtime: $(LIBS)/.done
	@scripts/gpu-runtime.sh $(LIBS) $(NATIVE)/gpu $(ARGS)

bench-hops: $(HOPS)/.done
	go build -o bin/hops ./benchmarks/hops
	$(HOPS)/bin/python benchmarks/hops.py $(ARGS)

bench-counting: build $(TRACK)/.done
	$(TRACK)/bin/python benchmarks/counting.py $(ARGS)

bench-tracking: build $(TRACK)/.done
	go build -o bin/replay ./benchmarks/replay
	$(TRACK)/bin/python benchmarks/tracking.py $(ARGS)

accuracy: build $(PEERS)/.done
	$(PEERS)/bin/python benchmarks/accuracy.py

# For plain `go` commands in a shell: eval "$(make -s env)"
env: $(LIBS)/.done
	@echo 'export PKG_CONFIG=$(PKG_CONFIG) PKG_CONFIG_PATH=$(PKG_CONFIG_PATH) CGO_LDFLAGS="$(CGO_LDFLAGS)" PATH="$(NATIVE)/bin:$$PATH"'

prerequisites:
	@command -v go >/dev/null || { echo "Go is missing; install 1.26 or later from https://go.dev/dl/" >&2; exit 1; }
	@command -v "$$(go env CXX)" >/dev/null || { echo "A C++ compiler is missing; install one with: sudo apt install g++ (or: sudo dnf install gcc-c++)" >&2; exit 1; }

$(LIBS)/.done: environment.yml | prerequisites
	@scripts/conda-env.sh $< $(LIBS)
	@ln -sf $(LIBS)/lib/python3.12/site-packages/onnxruntime/capi/libonnxruntime.so.1.* $(LIBS)/lib/libonnxruntime.so
	@mkdir -p $(NATIVE)/bin && ln -sf $(LIBS)/bin/ffmpeg $(LIBS)/bin/ffprobe $(NATIVE)/bin/
	@touch $@

$(TOOLS)/.done: .ci/tools.yml
	@scripts/conda-env.sh $< $(TOOLS)
	@touch $@

$(PACK)/.done: scripts/package/tools.yml
	@scripts/conda-env.sh $< $(PACK)
	@touch $@

$(DEVICES)/.done: .ci/devices.yml
	@scripts/conda-env.sh $< $(DEVICES)
	@touch $@

$(PEERS)/.done: benchmarks/peers.yml
	@scripts/conda-env.sh $< $(PEERS)
	@touch $@

$(HOPS)/.done: benchmarks/hop_peers.yml
	@scripts/conda-env.sh $< $(HOPS)
	@touch $@

$(TRACK)/.done: benchmarks/track_peers.yml
	@scripts/conda-env.sh $< $(TRACK)
	@touch $@

clean:
	rm -rf bin demo dist
