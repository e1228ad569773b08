command: python suzuki.py {index} {peers}
peers: {format: "{address}", separator: " ", self: true}
