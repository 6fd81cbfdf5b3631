# The upgrade suite builds each release from the repository's history. docs/guarantees.md describes it.
# RUN picks tests; RUN=Large PROPOSALS=1000000 times an upgrade of that size.

.PHONY: test-upgrade

test-upgrade: ## Fill a database through each release, and upgrade it
	go test ./test/upgrade -tags=upgrade -count=1 -v -timeout=1h -parallel=4 -run='$(RUN)' $(if $(PROPOSALS),-proposals=$(PROPOSALS))
