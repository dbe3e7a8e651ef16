"""Many repositories at once: their state, their shared data, and upgrades as pull requests."""
