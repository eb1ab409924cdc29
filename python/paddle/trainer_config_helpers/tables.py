"""Data files that the trainer reads itself, and the features made of their columns."""

__all__: list[str] = []
