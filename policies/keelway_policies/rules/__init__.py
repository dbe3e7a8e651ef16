"""The gate's rules, one to a file."""
