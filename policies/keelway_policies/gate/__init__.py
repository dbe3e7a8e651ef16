"""Runs the rules on a folder, and reports what they found."""
