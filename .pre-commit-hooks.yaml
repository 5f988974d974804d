- id: longrein
  name: longrein verify
  description: Build and test what is being pushed, and show that the tests check it.
  entry: longrein hook pre-push
  language: python
  stages: [pre-push]
  pass_filenames: false
  always_run: true
  verbose: true
  minimum_pre_commit_version: "3.2.0"
