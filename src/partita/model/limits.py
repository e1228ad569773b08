"""Holds every size and time limit. docs/scenarios.md lists them for users."""

MAX_NODES = 1_000
MAX_OVERLAY_NODES = 10_000  # Each knows a few contacts, so the cost can grow as N does.
MAX_REAL_NODES = 100
MAX_NODE_ID = 2**31 - 1
MAX_DURATION_S = 86_400
MAX_FAULTS = 10_000

MAX_SCENARIO_BYTES = 1 << 20
MAX_SCENARIO_DEPTH = 20
MAX_SCENARIO_VALUES = 200_000
MAX_SOLUTION_BYTES = 2 << 20
MAX_CONTEXT_BYTES = 64 << 20
MAX_CONTEXT_FILES = 20_000
MAX_BUILD_S = 900
MAX_PROTO_FILES = 200
MAX_PROTOC_S = 60
MAX_START_TIMEOUT_S = 300

MAX_MESSAGE_BYTES = 4 << 20
MAX_MESSAGES_PER_RUN = 2_000_000
MAX_LOG_LINES_PER_BOOT = 10_000
MAX_LOG_LINE_CHARS = 2_000

# A storm is this much output inside one window, with no client call finishing.
STORM_WINDOW_S = 10.0
STORM_BYTES = 256 << 20
# On real nodes that are behind, the window is longer. A storm still has this many a second.
SLOWEST_STORM_RATE = 1_000

# One step of a solution, from one await to the next.
MAX_STEP_CPU_S = 2.0
MAX_STEP_BLOCKED_S = 5.0
# Real timers are no finer than this, and a chain of finer ones would freeze a virtual clock.
SHORTEST_TIMER_S = 1e-4

# A node in any language.
MAX_SERVER_START_S = 60.0
MAX_HANDLER_S = 10.0
MAX_TIMERS = 10_000
MAX_CARRIED_BYTES = 32 << 20  # One message between two nodes of an ordinary program.

# In direct mode, a rule that loses fewer packets cannot be seen to work.
LEAST_DIRECT_LOSS = 0.001

# How far a real run is slowed down for a busy machine.
MAX_TIME_SCALE = 16

# A sweep. A point is one combination of values and a solution.
MAX_SWEEP_POINTS = 2_000
MAX_SWEEP_RUNS = 100_000

# What a report holds. A live one holds only the latest events.
MAX_REPORT_EVENTS = 250_000
MAX_STATE_EVENTS = 50_000
RECENT_EVENTS = 5_000
RECENT_BYTES = 4 << 20

# An assignment, and the grading of one part of one submission.
MAX_PARTS = 50
MAX_PART_ITEMS = 200
MAX_GRADED_NODES = 25
EXAM_ATTEMPTS = 3
NODE_EXAM_S = 900
PLAIN_EXAM_S = 3_600
PROGRAM_EXAM_S = 1_800
MAX_PROVIDED_BYTES = 256 << 10  # the files that an assignment gives to programs

# One student's submission, unpacked.
MAX_SUBMISSION_BYTES = 100 << 20
MAX_SUBMISSION_FILES = 20_000
MAX_ARCHIVE_DEPTH = 3
MAX_FOLDER_DEPTH = 40
MAX_CANDIDATES = 200  # files that could be a solution
MAX_SHEET_BYTES = 20 << 20

# Each container of the sandbox.
SANDBOX_SIMULATOR_BYTES = 1 << 30
SANDBOX_NODE_BYTES = 512 << 20
SANDBOX_BUILD_BYTES = 2 << 30
SANDBOX_BUILD_DISK_BYTES = 2 << 30
SANDBOX_BUILD_PROCESSES = 1_024
SANDBOX_SCRATCH_BYTES = 256 << 20
SANDBOX_PROCESSES = 256
MAX_TRACE_BYTES = 128 << 20

# An ordinary program in containers. A seat's container holds one node of each run that goes on.
CONTAINER_SLOTS = 12
SEAT_BYTES = 3 << 30
SEAT_SCRATCH_BYTES = 1 << 30
SEAT_CORES = 4
PROGRAM_PROCESSES = 512  # with threads, for one node

# Timer and task wake-ups in one simulated run, beyond those that its messages earn.
STEP_BUDGET = 5_000_000
STEPS_PER_MESSAGE = 20
TURN_BUDGET = 200_000  # The same for real nodes in lockstep.


def storm_messages(nodes: int) -> int:
    return 20_000 + 100 * nodes * nodes
