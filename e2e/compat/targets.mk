# CONTRIBUTING.md says what is held, and how to add a release.
.PHONY: compat compat-record

compat: tools ## Hold today's names and binary against each folder of e2e/compat/releases
	$(LONG) ./e2e/compat -skip TestRecord

compat-record: tools ## Write the folder for RELEASE, a tag or a commit, from that release's own source and binary
	@test -n "$(RELEASE)" || { echo "name the release: make compat-record RELEASE=TAG" >&2; exit 2; }
	set -e; source=$$(mktemp -d); trap 'rm -rf "$$source"' EXIT; \
	git archive -o "$$source/release.tar" "$(RELEASE)"; tar -xf "$$source/release.tar" -C "$$source"; \
	go build -C "$$source" -trimpath -o chaperone ./cmd/daemon; \
	CHAPERONE_TEST_BINARY="$$source/chaperone" $(LONG) ./e2e/compat -run TestRecord -release "$(RELEASE)" -source "$$source"
