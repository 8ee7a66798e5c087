schema_version: "1.1"
name: reviewer-on-addressed
context:
  scaffold_script: scaffold.sh
