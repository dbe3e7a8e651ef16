"""What each run did, kept so that people can look at it and the planner can build on it."""
