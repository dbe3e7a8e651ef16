"""Schemas that teams publish for each other, and `keelway contracts`."""
