"""Thresholds that hold a rate of false matches: shipped with a method, or measured here."""
