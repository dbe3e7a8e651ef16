"""One run: what was asked, the checks before its first node, and its execution."""
