"""Helpers that data providers and scripts import."""
