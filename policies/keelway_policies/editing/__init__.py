"""Changes a file's text by position, so that the rest of it stays as it was."""
