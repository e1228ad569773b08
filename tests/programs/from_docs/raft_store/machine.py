"""The key-value state machine, with each session's last result."""


class Machine:
    def __init__(self):
        self.data = {}
        self.sessions = {}

    def apply(self, command):
        if command is None:
            return None
        session, sequence = command["session"], command["sequence"]
        last, result = self.sessions.get(session, (0, None))
        if session and sequence <= last:
            return result
        current = self.data.get(command["key"], "")
        if command["op"] == "put":
            self.data[command["key"]] = command["value"]
            result = {}
        elif command["op"] == "cas" and current == command["expected"]:
            self.data[command["key"]] = command["value"]
            result = {"swapped": True}
        else:
            result = {"value": current}
        self.sessions[session] = (sequence, result)
        return result
