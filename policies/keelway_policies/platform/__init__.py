"""Tries a platform's starters as its teams will get them."""
