# The hooks run the project's own environment, so they agree with CI on every version.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: ruff check --fix --force-exclude
        language: system
        types: [python]
      - id: ruff-format
        name: ruff format
        entry: ruff format --force-exclude
        language: system
        types: [python]
      - id: keelway-check
        name: keelway check
        entry: keelway check
        language: system
        pass_filenames: false
        always_run: true
