command: python bully.py
env:
  MY_ID: "{id}"
  TIMEOUT_MS: "{params.timeout.ms}"
reports:
  Leader:
    - 'new coordinator is (?P<id>\d+)'
    - {pattern: I am the coordinator, fields: {id: "{id}"}}
