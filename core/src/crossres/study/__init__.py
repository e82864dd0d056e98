"""A study: running an experiment that compares methods, and reporting on it."""
