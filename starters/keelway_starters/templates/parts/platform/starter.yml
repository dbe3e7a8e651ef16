version: 1
extends: [../project, ../lint, ../test, ../log, ../data]
