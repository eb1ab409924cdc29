"""The Python side of paddle_trainer: the config language and data providers."""
