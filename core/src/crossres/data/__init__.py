"""From files on disk to aligned faces."""
