"""A project's config environments, and the catalog that each one gives."""
