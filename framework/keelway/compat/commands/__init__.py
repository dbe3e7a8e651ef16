"""Commands that need the alias. These modules import only click until they are called."""
