
flights:
  type: spark.SparkDataset
  filepath: data/01_raw/flights.csv
  file_format: csv
  load_args:
    header: true
    inferSchema: true
    nullValue: NA
  validator: {{ cookiecutter.python_package }}.schemas.Flights

departures:
  type: spark.SparkDataset
  filepath: {{ cookiecutter._output_root }}/02_intermediate/departures.parquet
