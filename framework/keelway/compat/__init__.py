"""Runs Kedro projects and plugins on Keelway. All that exists only for Kedro's sake is here."""

# The release whose API `import kedro` presents.
KEDRO_VERSION = "1.7.0"
