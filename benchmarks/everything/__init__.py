"""Every algorithm, through Python and through the command, on inputs that nothing was tuned to."""
