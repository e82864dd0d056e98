"""Files that survive kills, full disks and concurrent runs."""
