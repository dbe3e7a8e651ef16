version: 1
extends: [../pyspark, ../flights]
