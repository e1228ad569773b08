command: python server.py
