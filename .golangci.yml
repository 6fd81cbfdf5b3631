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
        # The layers, lowest first. Each rule closes one layer to itself and to all below it.
        govern:
          files: ["!$test", "**/internal/{strictjson,version,govern,secret}/**"]
          deny:
            - pkg: github.com/tonetify/govern/internal/govern$
            - pkg: github.com/tonetify/govern/internal/secret$
        share:
          files: ["!$test", "**/internal/{strictjson,version,govern,secret,share}/**"]
          deny:
            - pkg: github.com/tonetify/govern/internal/share$
        batch:
          files: ["!$test", "**/internal/{strictjson,version,govern,secret,share,outage,batch,config,telemetry,timeline}/**"]
          deny:
            - pkg: github.com/tonetify/govern/internal/batch$
            - pkg: github.com/tonetify/govern/internal/config$
            - pkg: github.com/tonetify/govern/internal/telemetry$
            - pkg: github.com/tonetify/govern/internal/timeline$
            - pkg: github.com/tonetify/govern/internal/outage$
        postgres:
          files: ["!$test", "**/internal/{strictjson,version,govern,secret,share,outage,batch,config,telemetry,timeline,postgres,hostcall}/**"]
          deny:
            - pkg: github.com/tonetify/govern/internal/postgres$
            - pkg: github.com/tonetify/govern/internal/hostcall$
        queue:
          files: ["!$test", "**/internal/{strictjson,version,govern,secret,share,outage,batch,config,telemetry,timeline,postgres,hostcall,queue,sinkcheck}/**"]
          deny:
            - pkg: github.com/tonetify/govern/internal/queue$
            - pkg: github.com/tonetify/govern/internal/sinkcheck$
        ledger:
          files: ["!$test", "**/internal/{strictjson,version,govern,secret,share,outage,batch,config,telemetry,timeline,postgres,hostcall,queue,sinkcheck,ledger,registry}/**"]
          deny:
            - pkg: github.com/tonetify/govern/internal/ledger$
            - pkg: github.com/tonetify/govern/internal/registry$
        operations:
          files: ["!$test", "**/internal/{strictjson,version,govern,secret,share,outage,batch,config,telemetry,timeline,postgres,hostcall,queue,sinkcheck,ledger,registry,operations,permits,proposals,tools}/**"]
          deny:
            - pkg: github.com/tonetify/govern/internal/operations$
            - pkg: github.com/tonetify/govern/internal/permits$
            - pkg: github.com/tonetify/govern/internal/proposals$
            - pkg: github.com/tonetify/govern/internal/tools$
        delivery:
          files: ["!$test", "**/internal/{strictjson,version,govern,secret,share,outage,batch,config,telemetry,timeline,postgres,hostcall,queue,sinkcheck,ledger,registry,operations,permits,proposals,tools,delivery}/**"]
          deny:
            - pkg: github.com/tonetify/govern/internal/delivery$
        httpapi:
          files: ["!$test", "**/internal/{strictjson,version,govern,secret,share,outage,batch,config,telemetry,timeline,postgres,hostcall,queue,sinkcheck,ledger,registry,operations,permits,proposals,tools,delivery,httpapi}/**"]
          deny:
            - pkg: github.com/tonetify/govern/internal/httpapi$
        console:
          files: ["!$test", "**/internal/{strictjson,version,govern,secret,share,outage,batch,config,telemetry,timeline,postgres,hostcall,queue,sinkcheck,ledger,registry,operations,permits,proposals,tools,delivery,httpapi,console}/**"]
          deny:
            - pkg: github.com/tonetify/govern/internal/console$
        app:
          files: ["!$test", "**/internal/{strictjson,version,govern,secret,share,outage,batch,config,telemetry,timeline,postgres,hostcall,queue,sinkcheck,ledger,registry,operations,permits,proposals,tools,delivery,httpapi,console,app}/**"]
          deny:
            - pkg: github.com/tonetify/govern/internal/app$
        dev:
          files: ["!$test", "**/internal/{strictjson,version,govern,secret,share,outage,batch,config,telemetry,timeline,postgres,hostcall,queue,sinkcheck,ledger,registry,operations,permits,proposals,tools,delivery,httpapi,console,app,dev}/**"]
          deny:
            - pkg: github.com/tonetify/govern/internal/dev$
        cli:
          files: ["!$test", "**/internal/{strictjson,version,govern,secret,share,outage,batch,config,telemetry,timeline,postgres,hostcall,queue,sinkcheck,ledger,registry,operations,permits,proposals,tools,delivery,httpapi,console,app,dev,cli}/**"]
          deny:
            - pkg: github.com/tonetify/govern/internal/cli$

        pure-rules:
          files: ["!$test", "**/internal/{govern,outage}/**"]
          deny:
            - {pkg: net/http, desc: the rules know no HTTP}
            - {pkg: database/sql, desc: the rules know no SQL}
        river:
          files: ["!$test", "!**/test/**", "!**/internal/queue/**"]
          deny:
            - {pkg: github.com/riverqueue, desc: only internal/queue knows River}
        echo:
          files: ["!$test", "!**/internal/{app,httpapi,openapi}/**"]
          deny:
            - {pkg: github.com/labstack/echo, desc: only the API and its wiring know echo}
        pgx:
          files: ["!$test", "!**/test/**", "!**/internal/{app,dev,governtest,localpg,operations,pgtest,postgres,queue}/**"]
          deny:
            - {pkg: github.com/jackc, desc: reach the database through internal/postgres}
        public:
          files: ["!$test", "**/{client,examples}/**"]
          deny:
            - {pkg: github.com/tonetify/govern/internal, desc: agents and hosts build this outside the module}
        test-helpers:
          files: ["!$test", "!**/test/**", "!**/internal/governtest/**"]
          deny:
            - pkg: github.com/tonetify/govern/internal/browsertest
            - pkg: github.com/tonetify/govern/internal/governtest
            - pkg: github.com/tonetify/govern/internal/lossy
            - pkg: github.com/tonetify/govern/internal/pgtest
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
      - path: (_test\.go$|^test/|^internal/(governtest|pgtest)/)
        linters: [gosec]
