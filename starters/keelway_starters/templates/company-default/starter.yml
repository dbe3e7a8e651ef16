version: 1
description: A report on real flights with pandas, behind a data contract.
extends: [../parts/platform, ../parts/flights-pandas]
