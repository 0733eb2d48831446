.PHONY: dist install

PREFIX ?= $(HOME)/.local

dist: tools
	packaging/dist

install: build
	install -d $(PREFIX)/bin
	install bin/chaperone $(PREFIX)/bin/chaperone
