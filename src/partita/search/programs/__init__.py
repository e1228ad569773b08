"""The search for ordinary gRPC programs: few runs, in real time, on many clusters side by side."""
