"""Runs Kedro projects and plugins on Keelway. All that exists only for Kedro's sake is here."""
