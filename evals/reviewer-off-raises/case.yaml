schema_version: "1.1"
name: reviewer-off-raises
context:
  scaffold_script: scaffold.sh
