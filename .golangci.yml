version: "2"

run:
  build-tags: [system]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofumpt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/tonetify/govern]

linters:
  default: standard
  enable:
    - asasalint
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - dupl
    - durationcheck
    - errname
    - errorlint
    - exhaustive
    - exptostd
    - fatcontext
    - forcetypeassert
    - gocheckcompilerdirectives
    - gochecknoinits
    - gocognit
    - gocritic
    - godot
    - godox
    - gosec
    - intrange
    - makezero
    - mirror
    - misspell
    - modernize
    - nilerr
    - nilnesserr
    - noctx
    - nolintlint
    - nosprintfhostport
    - predeclared
    - promlinter
    - reassign
    - revive
    - sloglint
    - spancheck
    - testableexamples
    - thelper
    - tparallel
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign

  settings:
    depguard:
      rules:
        river:
          files: ["$all", "!$test", "!**/internal/queue/**"]
          deny:
            - pkg: github.com/riverqueue
              desc: only internal/queue knows River
    exhaustive:
      default-signifies-exhaustive: true
    gocognit:
      min-complexity: 30
    gosec:
      excludes:
        - G104 # errcheck reports these
        - G115 # fires on every integer conversion, however bounded
        - G304 # the programs read the files that their operator names
    govet:
      enable-all: true
      disable: [fieldalignment, shadow]
    nolintlint:
      require-explanation: true
      require-specific: true
    thelper:
      test: {begin: false}
      tb: {name: false}

  exclusions:
    presets: [std-error-handling]
    rules:
      # Tests and their harnesses run programs, hold made-up keys and seed their randomness.
      - path: (_test\.go$|^test/|^internal/(governtest|pgtest)/)
        linters: [gosec]
