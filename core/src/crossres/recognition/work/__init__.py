"""Units of work, and the scheduler and the workers that run them."""
