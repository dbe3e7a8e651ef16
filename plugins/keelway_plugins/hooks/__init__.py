"""The approved hooks, which a project switches on in `hooks.yml`."""
