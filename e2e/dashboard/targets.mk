.PHONY: screenshots bench-dashboard

# Remakes docs/images. With GALLERY=dir, also every page in each state, theme and width.
screenshots: tools
	GALLERY=$(if $(GALLERY),$(abspath $(GALLERY))) $(LONG) ./e2e/dashboard -run 'TestScreenshots$(if $(GALLERY),|TestEveryPage)'

bench-dashboard: tools
	$(LONG) ./e2e/dashboard -run '^$$' -bench . -benchtime 50x
