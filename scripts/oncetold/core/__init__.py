"""What every other package stands on: errors, projects, git, files, text, dates, settings and local state."""
