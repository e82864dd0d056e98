"""What a run found, in memory and in a result folder."""
