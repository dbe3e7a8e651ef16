version: 1
description: The flights report on Spark.
extends: [../parts/platform, ../parts/flights-spark]
