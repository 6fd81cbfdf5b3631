VERSION   ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
DIST      ?= dist
PACKAGES  ?= ./...
PROGRAMS  := api worker govern

BUILD_FLAGS = -trimpath -ldflags "-s -w -X github.com/tonetify/govern/internal/platform/version.Version=$(VERSION)"
# Most tests wait more than they compute, so more run at once than there are cores.
TEST_FLAGS  = -parallel 8
# It runs go test, and ends by naming each test that was skipped and why, which go test hides.
TEST        = go tool -modfile=tools/test/go.mod gotestsum --format-hide-empty-pkg --
SQLC        = go tool -modfile=tools/sqlc/go.mod sqlc
LINT        = go tool -modfile=tools/lint/go.mod golangci-lint

.DEFAULT_GOAL := help
.PHONY: help build run test test-race generate verify lint bench dist install

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-12s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build api, worker and govern into bin/
	@CGO_ENABLED=0 go build $(BUILD_FLAGS) -o bin/ $(PROGRAMS:%=./cmd/%)

run: build ## Start everything locally, and take a proposal from proposed to executed
	@exec bin/govern dev $(ARGS)

test: ## Run the tests, on TEST_DATABASE_URL or a private PostgreSQL
	$(TEST) $(TEST_FLAGS) $(ARGS) $(PACKAGES)

test-race: ## Run the tests with the race detector
	$(TEST) -race $(TEST_FLAGS) $(ARGS) $(PACKAGES)

generate: ## Regenerate the code for the SQL queries
	$(SQLC) generate

verify: ## Check that generated code and go.mod are current
	$(SQLC) diff
	go mod tidy -diff

lint: ## Run golangci-lint and go vet
	$(LINT) run
	go vet -tags system,upgrade ./...

bench: build ## Measure the built programs against their targets (ARGS=-h for options)
	@go run ./test/bench $(ARGS)

dist: ## Write an archive for each of PLATFORMS into dist/
	@set -e; for platform in $(PLATFORMS); do \
		os=$${platform%/*}; arch=$${platform#*/}; name=$(DIST)/govern_$(VERSION)_$${os}_$${arch}; \
		CGO_ENABLED=0 GOOS=$$os GOARCH=$$arch go build $(BUILD_FLAGS) -o $$name/ $(PROGRAMS:%=./cmd/%); \
		tar -czf $$name.tar.gz -C $$name $(PROGRAMS); \
		rm -r $$name; \
		echo $$name.tar.gz; \
	done

install: ## Install the three programs where go install does, or into PREFIX/bin
	$(if $(PREFIX),GOBIN="$(abspath $(PREFIX))/bin") CGO_ENABLED=0 go install $(BUILD_FLAGS) $(PROGRAMS:%=./cmd/%)

include $(wildcard mk/*.mk)
