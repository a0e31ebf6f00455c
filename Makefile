# docs/development.md describes the targets and variables.
SHELL := bash
export PATH := $(CURDIR)/.tools:$(PATH)
export CGO_ENABLED ?= 0

DATA_DIR ?= .glovebox
IMAGE ?= glovebox:local
LISTEN ?= 127.0.0.1:8080
# Those with the longest tests go first, so that none is left to run alone at the end.
PACKAGES ?= ./e2e ./services/agent/conformance ./services/gateway ./services/scheduler ./... ./e2e/... ./sdk/go/...
# `make test` leaves these to `make test-long`.
LONG_TESTS := ^Test(ChecksFail|Containment|Dashboard|Fleet|ForkIntoAHundred|NoAnswerIsOutsideTheSpec|Soak)$$
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
ZSTD_LEVEL ?= 10

BUILD_PACKAGES := ca-certificates debian-archive-keyring gcc gpg kmod libc6-dev lz4 mmdebstrap xz-utils zstd
HOST_PACKAGES := curl e2fsprogs erofs-utils git mount postgresql qemu-system-x86 redis-server xfsprogs
# The README's examples use these.
EXAMPLE_PACKAGES := jq python3-venv
TEST_PACKAGES := busybox-static chromium-headless-shell docker-registry fonts-dejavu-core iproute2 jq

.PHONY: build cli dist notices image run generate baseline lint test fuzz test-api test-chaos test-deploy test-kvm test-long test-soak
.PHONY: bench bench-scale programs packages go web
.NOTPARALLEL:

build: packages go programs bin/runsc bin/base/rootfs.tar bin/code/packages.tar bin/code/kernels.tar bin/vm/vmlinux

cli: go
	@for platform in $(PLATFORMS); do \
	  echo "==> Building glovebox for $$platform"; \
	  GOOS=$${platform%/*} GOARCH=$${platform#*/} go build -o bin/cli/$${platform/\//-}/ ./services/cmd/glovebox || exit; \
	done

dist: notices cli
	@scripts/build-dist.sh dist $(ZSTD_LEVEL) $(PLATFORMS)

notices: build
	@scripts/print-notices.sh >bin/THIRD-PARTY-NOTICES

image: notices
	scripts/build-image.sh "$(IMAGE)" $(if $(BASE_IMAGE),--build-arg "BASE_IMAGE=$(BASE_IMAGE)")

run: build
	@scripts/install-packages.sh $(EXAMPLE_PACKAGES)
	@scripts/as-root.sh "run sandboxes" bin/gloveboxd dev --data-dir "$(DATA_DIR)" --listen "$(LISTEN)"

generate: go
	@scripts/install-packages.sh libprotobuf-dev protobuf-compiler
	@scripts/install-tools.sh oapi-codegen protoc-gen-connect-go protoc-gen-go sqlc
	scripts/generate-rpc.sh
	go generate $(PACKAGES)
	@scripts/install-python.sh sdk
	.tools/python/sdk/bin/python -B sdk/python/codegen/generate.py
	@scripts/install-node.sh
	npm --prefix web run --silent generate

lint: go
	@scripts/install-tools.sh golangci-lint
	golangci-lint run --allow-parallel-runners $(PACKAGES)
	scripts/lint-python.sh
	@scripts/install-node.sh
	npm --prefix web run --silent lint
	cd e2e/e2b/js && ../../../web/node_modules/.bin/eslint --config ../../../web/eslint.config.js --max-warnings 0 .

test: SELECTION = -skip '$(LONG_TESTS)'
test-long: SELECTION = -run '$(LONG_TESTS)'
test-long: PACKAGES = ./e2e ./e2e/fleet ./e2e/schemathesis ./services/agent/doctor

# No more than two packages at a time, since several of them boot machines. Only the test binaries run as root.
# `make lint` vets.
test test-long: build
	@scripts/install-packages.sh $(TEST_PACKAGES)
	@scripts/install-python.sh sdk mcp schemathesis
	@scripts/test-e2b.sh install
	@scripts/install-conda.sh seaweedfs
	@scripts/install-node.sh
	@scripts/install-tools.sh oasdiff
	go test -vet=off -p 2 -count 1 -timeout 30m -exec "'$(CURDIR)/scripts/as-root.sh' 'run tests'" $(SELECTION) $(TESTFLAGS) $(PACKAGES)

fuzz: packages go
	@scripts/install-packages.sh busybox-static
	@scripts/fuzz.sh "$(or $(LENGTH),30s)" "$(or $(TESTS),.)" $(PACKAGES)

test-deploy: PLATFORMS = linux/amd64
test-deploy: notices cli
	@scripts/install-packages.sh busybox-static iproute2 iptables openssl systemd
	@scripts/install-conda.sh docker-compose etcd kubernetes-client kubernetes-helm kubernetes-server seaweedfs
	@scripts/unpack-docker.sh
	@scripts/build-test-base.sh
	@scripts/build-dist.sh bin/test-dist 1 $(PLATFORMS)
	$(if $(CLEAN_DEBIAN),@scripts/build-test-debian.sh,@rm -f bin/test-dist/debian.tar)
	@go test -c -o bin/testenv.test ./services/internal/testenv
	go test -tags deploy -count 1 -timeout 30m -exec "'$(CURDIR)/scripts/as-root.sh' 'run tests'" $(TESTFLAGS) ./e2e/deploy

test-api: build
	@scripts/install-packages.sh $(TEST_PACKAGES)
	@scripts/install-python.sh schemathesis
	go test -v -count 1 -timeout 0 -exec "'$(CURDIR)/scripts/as-root.sh' 'run tests'" ./e2e/schemathesis \
		-deep -seed $(or $(SEED),$$RANDOM) -examples $(or $(EXAMPLES),50) $(TESTFLAGS)

test-chaos: build
	@scripts/install-packages.sh $(TEST_PACKAGES)
	@scripts/install-conda.sh seaweedfs
	go test -v -count 1 -timeout 0 -exec "'$(CURDIR)/scripts/as-root.sh' 'run tests'" ./e2e/fleet \
		-seed $(or $(SEED),$$RANDOM) -length $(or $(LENGTH),10m) $(TESTFLAGS)

test-soak: build
	@scripts/install-packages.sh busybox-static
	go test -C e2e -count 1 -timeout 0 -exec "'$(CURDIR)/scripts/as-root.sh' 'run tests'" -run '^TestSoak$$' \
		-soak-seed $(or $(SEED),$$RANDOM) -soak-lifecycles $(or $(LIFECYCLES),2000) $(TESTFLAGS)

test-kvm: build
	@scripts/test-kvm.sh

baseline: build
	@scripts/install-python.sh sdk
	mkdir -p releases/$(or $(VERSION),$(error Name the release: make baseline VERSION=1.2.3))
	go test -count 1 -timeout 30m -exec "'$(CURDIR)/scripts/as-root.sh' 'run tests'" -run '^TestUpgrade$$' ./e2e -record-release $(VERSION)
	scripts/as-root.sh "hand over the baseline" chown -R "$$(id -u):$$(id -g)" releases
	go test -count 1 -run '^TestRecord$$' ./services/compatibility -record-release $(VERSION)

bench: build
	@scripts/unpack-docker.sh
	@go build -o bin/glovebox-bench ./e2e/bench
	@scripts/as-root.sh "run sandboxes" bin/glovebox-bench $(BENCHFLAGS)

bench-scale: packages go
	go test -run '^$$' -bench . -benchtime 1x ./services/scale

packages:
	@scripts/install-packages.sh $(BUILD_PACKAGES) $(HOST_PACKAGES)

go:
	@scripts/install-go.sh

web:
	@scripts/build-web.sh

# Go itself knows what is up to date.
programs: go web
	@echo "==> Building gloveboxd, glovebox and glovebox-guest (a few minutes the first time)"
	@go build -o bin/gloveboxd ./services/cmd/gloveboxd
	@go build -o bin/glovebox ./services/cmd/glovebox
	@CGO_ENABLED=0 go build -buildvcs=false -ldflags '-s -w' -o bin/glovebox-guest ./services/cmd/glovebox-guest

bin/runsc: scripts/build-gvisor.sh $(wildcard deploy/gvisor/go.* deploy/gvisor/_fuse/*) | packages go
	@scripts/build-gvisor.sh

bin/base/rootfs.tar: scripts/build-base.sh scripts/add-npm.sh $(wildcard deploy/base/*) | packages
	@scripts/build-base.sh

bin/code/packages.tar: scripts/build-code.sh deploy/code/requirements.txt deploy/code/customize.sh bin/base/rootfs.tar
	@scripts/build-code.sh

bin/code/kernels.tar: scripts/pack-kernels.sh $(shell find deploy/code/kernels -type f)
	@scripts/pack-kernels.sh

bin/vm/vmlinux: scripts/build-kernel.sh | packages
	@scripts/build-kernel.sh
