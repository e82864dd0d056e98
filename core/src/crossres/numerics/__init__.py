"""Numerics that several plugins share. Every module here is public."""
