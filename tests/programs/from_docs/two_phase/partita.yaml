command: python -m twopc
