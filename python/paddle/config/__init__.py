"""The machinery under the config language. Configs use `paddle.trainer_config_helpers`."""
