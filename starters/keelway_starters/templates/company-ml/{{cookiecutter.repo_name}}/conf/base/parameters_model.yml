# Checked against ModelOptions in pipelines/model/nodes.py before any node runs.
model:
  late_after_minutes: 15
  test_share: 0.25
  regularisation: 1.0
  seed: 1
