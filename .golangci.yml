version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - dupl
    - durationcheck
    - errname
    - errorlint
    - gocognit
    - gocritic
    - misspell
    - modernize
    - nilnesserr
    - nolintlint
    - revive
    - rowserrcheck
    - sloglint
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        lockkit-knows-nothing-of-the-shop:
          files: ["**/lockkit/**"]
          deny:
            - pkg: github.com/seckill/seckill/inventory
            - pkg: github.com/seckill/seckill/order
            - pkg: github.com/seckill/seckill/payment
            - pkg: github.com/seckill/seckill/services
            - pkg: github.com/seckill/seckill/loadtest
            - pkg: github.com/seckill/seckill/labs
            - pkg: github.com/seckill/seckill/internal/database
            - pkg: github.com/gin-gonic
            - pkg: gorm.io
        lockkit-core-uses-only-the-standard-library:
          files: ["**/lockkit/*.go", "**/lockkit/driver/*.go", "**/lockkit/memlock/*.go", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/seckill/seckill/lockkit/driver
        business-rules-know-nothing-of-gin:
          files: ["**/order/*.go", "**/inventory/*.go", "**/payment/*.go"]
          deny:
            - pkg: github.com/gin-gonic
            - pkg: github.com/seckill/seckill/services
        orders-reach-payment-only-over-http:
          files: ["**/order/*.go", "**/inventory/*.go"]
          deny:
            - pkg: github.com/seckill/seckill/payment
        payment-knows-nothing-of-orders:
          files: ["**/payment/*.go"]
          deny:
            - pkg: github.com/seckill/seckill/order
            - pkg: github.com/seckill/seckill/inventory
        the-auditor-shares-no-logic-with-the-services:
          files: ["**/loadtest/**"]
          deny:
            - pkg: github.com/seckill/seckill/inventory
            - pkg: github.com/seckill/seckill/order
            - pkg: github.com/seckill/seckill/payment
            - pkg: github.com/seckill/seckill/services
  exclusions:
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/seckill/seckill

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

run:
  allow-parallel-runners: true
