command: python chat.py
env:
  SEQUENCER: "{addresses.coordinator}"
