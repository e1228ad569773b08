title: Lab 3
parts:
  - algorithm: abd
    points: 10
    own_protocol: true
    program:
      command: python replica.py --id {id} --listen {port} --others {peers}
      peers: {format: "{address}"}
    adapter: adapter.py
    provided: [kv.proto]
    reference: solution
