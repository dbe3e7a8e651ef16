# Python's logging configuration. KEELWAY_LOGGING_CONFIG can name another file.
version: 1
disable_existing_loggers: false

loggers:
  keelway:
    level: INFO
  "{{ cookiecutter.python_package }}":
    level: INFO
