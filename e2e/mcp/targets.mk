.PHONY: test-mcp

# The official TypeScript SDK as an outside client, over both transports.
test-mcp: tools
	npm ci --prefix e2e/mcp --no-audit --no-fund
	$(LONG) ./e2e/mcp -run TestTheTypeScriptSDK
