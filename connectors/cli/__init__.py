"""The `moodline` command: a file per subcommand."""
