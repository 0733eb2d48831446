version: "2"
run:
  build-tags: [long]
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, misspell, nilerr, nolintlint, rowserrcheck, unconvert, unparam, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
    rules:
      # The word lists and their tests are in ten languages.
      - path: (^|/)policy/
        linters: [misspell]
formatters:
  enable: [gofmt]
