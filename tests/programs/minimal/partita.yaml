command: python server.py {id} {peers}
env:
  LISTEN: localhost:{port}
peers: {format: "{id}@{address}", separator: " "}
reports:
  Leader:
    - following (?P<id>\d+)
    - {pattern: I lead, fields: {id: "{id}"}}
