"""What is allowed and what is due: settings, targets, guards, the ladder."""
