# Where each dataset is stored. A node's output that is not here lasts only as long as the run.
# `credentials: NAME` in an entry refers to a block in conf/local/credentials.yml.
