"""Names the files in a run's folder."""

FORMAT = 1
"""The version of result.json."""

RESULT = "result.json"
SCENARIO = "scenario.yaml"
TRACE = "trace.jsonl"
METRICS = "metrics.jsonl"
LOGS = "logs"
COUNTEREXAMPLE = "counterexample.json"
REPORT = "report.html"
ALL = (RESULT, SCENARIO, TRACE, METRICS, LOGS, COUNTEREXAMPLE, REPORT)
