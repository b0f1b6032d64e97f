"""Every cause that a verdict can have. docs/safety.md explains each, and the message Verdict has them as CAUSE_NAME."""

# Everyday driving.
PERMITTED = "permitted"
PLANNER = "planner"
SPEEDING_UP = "speeding_up"
RULE = "rule"
MAX_RISK = "max_risk"
LIMIT = "limit"
SEGMENT_END = "segment_end"
OBSTACLE = "obstacle"
HANDOVER = "handover"
SHORT_SIGHT = "short_sight"
JOINED_LATE = "joined_late"
OFF_ROUTE = "off_route"
UNCALIBRATED = "uncalibrated"

# Evidence that is missing or makes no sense. The robot goes at its slowest speed.
NO_PROGRESS = "no_progress"
STALE_PROGRESS = "stale_progress"
NO_HISTORY = "no_history"
NO_PERMIT = "no_permit"
EXPIRED = "expired"
FUTURE_STAMP = "future_stamp"
CONFLICT = "conflict"
WRONG_MODEL = "wrong_model"
INVALID_PROGRESS = "invalid_progress"
INVALID_BELIEF = "invalid_belief"
INVALID_ACTION = "invalid_action"

# Senses that cannot be trusted. The robot goes at its slowest speed.
UNSEEN = "unseen"
LASER_BLIND = "laser_blind"
LASER_FROZEN = "laser_frozen"
LASER_TILTED = "laser_tilted"
POSE_FROZEN = "pose_frozen"
POSE_UNCERTAIN = "pose_uncertain"
WRONG_MAP = "wrong_map"
OFF_MAP = "off_map"
INVALID_PLAN = "invalid_plan"
INVALID_FOOTPRINT = "invalid_footprint"

# A base that does not do as it is told. The robot goes at its slowest speed.
BASE_TOO_FAST = "base_too_fast"
WEAK_BRAKES = "weak_brakes"

# The shield has sent a stop, and the robot goes on.
NOT_STOPPED = "not_stopped"

# The shield sends a stop.
STALE_COMMAND = "stale_command"
INVALID_COMMAND = "invalid_command"
TIME_JUMP = "time_jump"
