"""The page of candidates, which an examiner works from and hands on."""
