"""What a team should know before it switches. Files are read, and none is imported."""
