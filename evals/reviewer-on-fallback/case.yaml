schema_version: "1.1"
name: reviewer-on-fallback
context:
  scaffold_script: scaffold.sh
