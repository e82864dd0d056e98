"""From files on disk, or arrays, to a table of faces."""
