"""The commands. They import only click until they are called."""
