.PHONY: realapps

# ARGS takes the test's flags, as in ARGS='-app tryton -chore delete -profiles on -cards'.
realapps: tools ## Do chores in real applications, and judge the gate by their servers' state
	$(LONG) ./e2e/realapps $(ARGS)

.PHONY: realapps-traces
realapps-traces: ## Record the traces that the gate's own tests replay
	rm -rf internal/gate/testdata/traces
	$(MAKE) realapps ARGS='-profiles on -traces $(CURDIR)/internal/gate/testdata/traces'
