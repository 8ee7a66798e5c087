"""What every other package stands on: projects, files, text, git, settings and local state."""
