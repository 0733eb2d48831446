name: chaperone
version: ${VERSION}
arch: ${GOARCH}
section: web
maintainer: The Chaperone authors
license: MIT
description: |
  Chores in your own Chrome, behind a guard
  A local daemon that drives Chrome through a companion extension, stays on the
  sites that you allow, and asks before it changes anything.
depends:
  - libc6 (>= ${GLIBC})
recommends:
  - chromium | google-chrome-stable | microsoft-edge-stable | brave-browser
contents:
  - src: dist/stage/chaperone/chaperone
    dst: /usr/bin/chaperone
    file_info: {mode: 0755}
  - src: dist/stage/chaperone/completions/bash
    dst: /usr/share/bash-completion/completions/chaperone
  - src: dist/stage/chaperone/completions/zsh
    dst: /usr/share/zsh/vendor-completions/_chaperone
  - src: dist/stage/chaperone/completions/fish
    dst: /usr/share/fish/vendor_completions.d/chaperone.fish
  - src: dist/stage/chaperone/docs
    dst: /usr/share/doc/chaperone/docs
    type: tree
  - src: dist/stage/chaperone/README.md
    dst: /usr/share/doc/chaperone/README.md
  - src: dist/stage/chaperone/LICENSE
    dst: /usr/share/doc/chaperone/copyright
