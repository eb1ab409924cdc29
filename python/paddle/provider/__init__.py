"""Data providers: what users declare, and the child process that runs them for the trainer."""
