"""From rows of faces to states, templates and scores, as units of work."""
