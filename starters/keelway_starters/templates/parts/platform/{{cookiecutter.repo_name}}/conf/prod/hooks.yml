# `keelway run --env prod` lays this folder over conf/base, in place of conf/local.
# A catalog.yml beside this file moves datasets to production storage.
run_contract: {}
