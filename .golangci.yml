version: "2"

run:
  build-tags: [system, upgrade]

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
        # The folders of internal are the layers, lowest first. None imports one above it.
        govern:
          files: ["!$test", "**/internal/govern/**"]
          deny: [{pkg: github.com/tonetify/govern/internal/platform}, &usecase {pkg: github.com/tonetify/govern/internal/usecase},
                 &web {pkg: github.com/tonetify/govern/internal/web}, &program {pkg: github.com/tonetify/govern/internal/program},
                 {pkg: net/http, desc: the rules know no HTTP}, {pkg: database/sql, desc: the rules know no SQL}]
        platform: {files: ["!$test", "**/internal/platform/**"], deny: [*usecase, *web, *program]}
        usecase: {files: ["!$test", "**/internal/usecase/**"], deny: [*web, *program]}
        web: {files: ["!$test", "**/internal/web/**"], deny: [*program]}

        river:
          files: ["!$test", "!**/test/**", "!**/internal/platform/queue/**"]
          deny:
            - {pkg: github.com/riverqueue, desc: only internal/platform/queue knows River}
        echo:
          files: ["!$test", "!**/internal/{web,program/app}/**"]
          deny:
            - {pkg: github.com/labstack/echo, desc: only the API and its wiring know echo}
        pgx:
          files: ["!$test", "!**/test/**", "!**/internal/{platform,testkit}/**"]
          deny:
            - {pkg: github.com/jackc, desc: reach the database through internal/platform/postgres}
        public:
          files: ["!$test", "**/{client,examples}/**"]
          deny:
            - {pkg: github.com/tonetify/govern/internal, desc: agents and hosts build this outside the module}
        testkit:
          files: ["!$test", "!**/test/**", "!**/internal/testkit/**"]
          deny:
            - {pkg: github.com/tonetify/govern/internal/testkit, desc: it is for tests}
    exhaustive:
      default-signifies-exhaustive: true
    gocognit:
      min-complexity: 30
    gosec:
      excludes:
        - G104 # errcheck reports these
        - G115 # fires on every integer conversion, however bounded
        - G304 # the programs read the files that their operator names
        - G703 # likewise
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
      - path: (_test\.go$|^test/|^internal/testkit/)
        linters: [gosec]
