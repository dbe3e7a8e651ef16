version: 1
description: The flights as a file a day, through to a table, with late days and backfills.
extends: [../parts/platform]
