# Git ignores this file. A catalog entry uses a block of it with `credentials: warehouse`.
#
# warehouse:
#   con: ${oc.env:WAREHOUSE_URL}
