- id: trainspec-check
  name: trainspec check
  description: Checks training job files. The trainspec command must be on the PATH.
  entry: trainspec check --only-jobs
  language: system
  types_or: [yaml, json]
