# The policy that applies when neither --policy nor KEELWAY_POLICY names one.
# A company's policy starts from these values; each key that it sets replaces the one here.
version: 1
profile: standard

plugins:
  kedro-airflow: "*"
  kedro-datasets: "*"
  kedro-mlflow: "*"
  kedro-viz: "*"

base_images: [keelway-base]
keelway_versions: ">=0.1"
kedro_versions: ">=0.18"

dataset_types: []
logging_modules: []
shared_storage: ["*://*shared*"]
scratch_environments: [local, test, tests]

locked: []
allow_baselines: true
max_waiver_days: 365
