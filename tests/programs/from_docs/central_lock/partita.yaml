command: python3 lock_server.py --id {id} --port {port} --master {addresses.coordinator}
adapter: adapter.py
