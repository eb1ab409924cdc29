"""What the trainer runs in its child processes: configs and data providers."""
