"""The kinds of record that a turn writes, and those of a recall."""

TURN = "turn"
SKILL_USED = "skill.used"
ANSWER = "permission"
REFUSED = "call.refused"

STARTED = "call.started"
# A kind of its own, so that an index finds these among millions.
UNSANDBOXED = "call.unsandboxed"
STARTS = (STARTED, UNSANDBOXED)

# Each of the rest has the number of its call's record under `started`.
ENDED = "call.ended"
CUT_OFF = "call.cut_off"
NOT_RUN = "call.not_run"
OUTCOMES = (ENDED, CUT_OFF, NOT_RUN)
JOB_ENDED = "job.ended"
ENDS = (*OUTCOMES, JOB_ENDED)

MCP_STARTED, MCP_ENDED = "mcp.started", "mcp.ended"

OF_A_TURN = (TURN, SKILL_USED, ANSWER, REFUSED, *STARTS, *ENDS)

RECALL, RECALL_LIFTED = "recall", "recall.lifted"
