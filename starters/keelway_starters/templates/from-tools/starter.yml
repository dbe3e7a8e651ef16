version: 1
description: A bare project with what --tools and --example ask for.
extends: [../parts/project]
optional:
  tools:
    lint: ../parts/lint
    test: ../parts/test
    log: ../parts/log
    docs: ../parts/docs
    data: ../parts/data
    pyspark: ../parts/pyspark
  example:
    pandas: ../parts/flights-pandas
    spark: ../parts/flights-spark
