schema_version: "1.1"
name: reviewer-off-default-argument
context:
  scaffold_script: scaffold.sh
