# Tenants to develop against, on this machine. In production the platform owns the tenants file
# and names it with KEELWAY_TENANTS, which a project cannot override.
EWR:
  storage: [data/tenants/EWR]
  read_only: [data/01_raw]
JFK:
  storage: [data/tenants/JFK]
  read_only: [data/01_raw]
LGA:
  storage: [data/tenants/LGA]
  read_only: [data/01_raw]
