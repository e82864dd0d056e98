"""Which pictures are gallery, probes and training pictures."""
