- id: keelway-check
  name: keelway check
  description: Check the repository's projects against the platform's policy, without running them.
  entry: keelway check
  language: python
  pass_filenames: false
  always_run: true

- id: keelway-fix
  name: keelway check --fix
  description: Apply the gate's safe fixes, then check.
  entry: keelway check --fix
  language: python
  pass_filenames: false
  always_run: true
