version: "2"

run:
  build-tags: [integration, e2e, scale]

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - copyloopvar
    - durationcheck
    - errorlint
    - exhaustive
    - misspell
    - nolintlint
    - revive
    - unconvert
  settings:
    # A switch over dag.Kind or dag.Role must name every value, so that a new one cannot be forgotten.
    exhaustive:
      default-signifies-exhaustive: false
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-keys-type
        - name: error-naming
        - name: error-return
        - name: errorf
        - name: exported
        - name: indent-error-flow
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
        - name: var-declaration
  exclusions:
    presets:
      - std-error-handling # Close, Remove and printing to a terminal
    rules:
      # The linter has no list of types to check, so its findings on all other types are dropped.
      - linters: [exhaustive]
        text: 'switch of type ([^d]|d[^a]|da[^g]|dag[^.]|dag\.([^KR]|K[^i]|R[^o]))'

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
