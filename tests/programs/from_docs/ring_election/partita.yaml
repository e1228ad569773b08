command: python -u ring.py --id {id} --port {port} --next {peers}
peers: {format: "{address}"}
