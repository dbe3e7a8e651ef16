"""What a tenant needs from AWS, or from a store that speaks its protocols."""
