"""The subcommands of `essaymark knowledge`."""
