.PHONY: recipes-gitea

recipes-gitea: ## Record chores on Gitea, and replay them with no model
	go test -tags long -count 1 -timeout 15m -v -run Gitea ./e2e/recipes
