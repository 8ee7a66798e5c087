schema_version: "1.1"
name: reviewer-on-old-name
context:
  scaffold_script: scaffold.sh
