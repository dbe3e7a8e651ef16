# What `keelway check` asks of every project. Each key replaces that of Keelway's default policy.
# Before you merge a change, `keelway fleet check --policy NEW --against OLD` shows whom it affects.
version: 1
profile: standard

# A run loads no other plugins.
plugins:
  {{ cookiecutter.distribution }}: ">=1"
  kedro-datasets: "*"

# A team can neither waive these rules nor put them in a baseline.
locked: [no-secrets-in-base]
