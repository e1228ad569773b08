command: python replica.py config.json
peers: {format: '"{address}"'}
files:
  config.json: |
    {"id": {id}, "port": {port}, "peers": [{peers}]}
