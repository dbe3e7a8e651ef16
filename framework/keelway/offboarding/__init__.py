"""Finds and removes what Keelway holds of a tenant, and writes a receipt."""
