- id: oncetold
  name: oncetold checks
  description: Applies the checks of the project's lessons to what is staged.
  entry: oncetold check --staged
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
  minimum_pre_commit_version: "3.2.0"
- id: oncetold-message
  name: oncetold checks on the commit message
  description: Applies the checks of the project's lessons to the commit's message.
  entry: oncetold check --staged --message
  language: python
  stages: [commit-msg]
  minimum_pre_commit_version: "3.2.0"
