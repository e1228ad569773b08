command: python node.py
