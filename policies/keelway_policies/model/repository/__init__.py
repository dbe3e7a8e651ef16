"""A repository's files: which there are, and what each kind of file says."""
