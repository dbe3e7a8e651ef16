"""What a project's Python builds: its settings, nodes and pipelines."""
