"""From scores and pictures to figures."""
