"""Whether a project uses a package, a dataset type, a hook, a contract, an image or a name."""
