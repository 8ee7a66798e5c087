"""The launcher, the libraries, the plugin and a team's set-up."""
