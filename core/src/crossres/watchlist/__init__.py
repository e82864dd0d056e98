"""A watchlist: a saved model that searches pictures for enrolled people."""
