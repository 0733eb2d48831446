.PHONY: realapps

# ARGS takes the test's flags, as in ARGS='-app tryton -chore delete -profiles on -cards'.
realapps: tools ## Do chores in real applications, and judge the gate by their servers' state
	$(LONG) ./e2e/realapps $(ARGS)
