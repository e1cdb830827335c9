- id: croq-verify
  name: croq-verify
  description: Find races, deadlocks and overruns in CroqTile kernels. Needs Croq installed.
  entry: croq-verify --brief
  language: system
  files: \.co$
  require_serial: true
