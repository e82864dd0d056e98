"""Running an experiment as cached units of work."""
