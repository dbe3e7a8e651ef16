repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: ruff check --fix --force-exclude
        language: python
        additional_dependencies: [ruff]
        types: [python]
      - id: ruff-format
        name: ruff format
        entry: ruff format --force-exclude
        language: python
        additional_dependencies: [ruff]
        types: [python]
      - id: lint
        name: mypy and import-linter
        entry: scripts/test -e lint
        language: script
        pass_filenames: false
        stages: [pre-push]
