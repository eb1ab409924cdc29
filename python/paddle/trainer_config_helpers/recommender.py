"""Layers, costs and optimisers for recommenders."""

__all__: list[str] = []
