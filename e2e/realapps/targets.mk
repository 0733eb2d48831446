.PHONY: realapps

# ARGS takes the test's flags, as in ARGS='-app tryton -chore delete -profiles on -cards'.
realapps: tools ## Do chores in real applications, and judge the gate by their servers' state
	$(LONG) ./e2e/realapps $(ARGS)

.PHONY: first-contact
first-contact: tools ## Do chores once in the held-out applications, and print each card
	$(LONG) ./e2e/realapps -held-out -profiles on -cards $(ARGS)

.PHONY: realapps-traces
realapps-traces: ## Record the traces that the gate's own tests replay
	rm -rf internal/gate/testdata/traces
	$(MAKE) realapps ARGS='-profiles on -traces $(CURDIR)/internal/gate/testdata/traces'
