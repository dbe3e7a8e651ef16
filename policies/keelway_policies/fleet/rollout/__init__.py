"""Takes an upgrade to every repository as a pull request."""
