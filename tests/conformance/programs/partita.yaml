command: python main.py
