# The system suite needs a Docker engine. docs/guarantees.md describes it.
# SEED repeats a run's faults; RUN picks tests; SOAK passes flags, such as -proposals=5000.

COMPOSE ?= docker compose
# Both targets compile the soak, so that it cannot rot.
SYSTEM_TEST = go test ./test/system -tags=system,soak -count=1 -v -compose='$(COMPOSE)' $(if $(SEED),-seed=$(SEED))

.PHONY: test-system soak

test-system: ## Run the shipped image in containers, under faults (needs Docker)
	go test -tags=system -count=1 ./deploy/kubernetes
	$(SYSTEM_TEST) -timeout=30m -parallel=3 -run='$(RUN)' -skip=TestSoak

soak: ## Time each recovery, then audit 100,000 proposals through 100 faults or more (needs Docker)
	$(SYSTEM_TEST) -timeout=2h -run=TestSoak $(SOAK)
