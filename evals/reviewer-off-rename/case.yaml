schema_version: "1.1"
name: reviewer-off-rename
context:
  scaffold_script: scaffold.sh
