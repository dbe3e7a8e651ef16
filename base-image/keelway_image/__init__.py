"""The base image that teams build on, and the commands that build and verify it."""
