"""From a name in an experiment file to a method whose outputs are checked."""
