"""The gaze-search command: one file for each subcommand. Heavy imports wait for `run`."""
