
flights:
  type: pandas.CSVDataset
  filepath: data/01_raw/flights.csv
  validator: {{ cookiecutter.python_package }}.schemas.Flights

departures:
  type: pandas.ParquetDataset
  filepath: {{ cookiecutter._output_root }}/02_intermediate/departures.parquet
