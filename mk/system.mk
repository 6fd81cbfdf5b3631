# The system suite needs a Docker engine. docs/guarantees.md describes it.
# SEED repeats a run's faults; RUN picks tests; SOAK passes flags, such as -proposals=5000.

COMPOSE ?= docker compose
SYSTEM_FLAGS = -compose='$(COMPOSE)' $(if $(SEED),-seed=$(SEED))

.PHONY: test-system soak

test-system: ## Run the shipped image in containers, under faults (needs Docker)
	go test -tags=system -count=1 ./deploy/kubernetes
	go test -tags=system -count=1 -v -timeout=30m -parallel=3 -run='$(RUN)' ./test/system $(SYSTEM_FLAGS)

soak: ## Time each recovery, then audit 100,000 proposals through 100 faults or more (needs Docker)
	go test -tags=system,soak -count=1 -v -timeout=2h -run='^TestSoak$$' ./test/system $(SYSTEM_FLAGS) $(SOAK)
