# What the shield lets through, and why. Sent on every change, and repeated at up to 10 Hz.
int16 NO_REQUEST=-1

# Everyday driving.
string CAUSE_PERMITTED="permitted"
string CAUSE_PLANNER="planner"
string CAUSE_SPEEDING_UP="speeding_up"
string CAUSE_RULE="rule"
string CAUSE_MAX_RISK="max_risk"
string CAUSE_LIMIT="limit"
string CAUSE_SEGMENT_END="segment_end"
string CAUSE_OBSTACLE="obstacle"
string CAUSE_HANDOVER="handover"
string CAUSE_SHORT_SIGHT="short_sight"
string CAUSE_JOINED_LATE="joined_late"
string CAUSE_OFF_ROUTE="off_route"
string CAUSE_UNCALIBRATED="uncalibrated"

# Evidence that is missing or makes no sense. The robot goes at its slowest speed.
string CAUSE_NO_PROGRESS="no_progress"
string CAUSE_STALE_PROGRESS="stale_progress"
string CAUSE_NO_HISTORY="no_history"
string CAUSE_NO_PERMIT="no_permit"
string CAUSE_EXPIRED="expired"
string CAUSE_FUTURE_STAMP="future_stamp"
string CAUSE_CONFLICT="conflict"
string CAUSE_WRONG_MODEL="wrong_model"
string CAUSE_INVALID_PROGRESS="invalid_progress"
string CAUSE_INVALID_BELIEF="invalid_belief"
string CAUSE_INVALID_ACTION="invalid_action"

# Senses that cannot be trusted. The robot goes at its slowest speed.
string CAUSE_UNSEEN="unseen"
string CAUSE_LASER_BLIND="laser_blind"
string CAUSE_LASER_FROZEN="laser_frozen"
string CAUSE_LASER_TILTED="laser_tilted"
string CAUSE_POSE_FROZEN="pose_frozen"
string CAUSE_POSE_UNCERTAIN="pose_uncertain"
string CAUSE_WRONG_MAP="wrong_map"
string CAUSE_OFF_MAP="off_map"
string CAUSE_INVALID_PLAN="invalid_plan"
string CAUSE_INVALID_FOOTPRINT="invalid_footprint"

# A base that does not do as it is told. The robot goes at its slowest speed.
string CAUSE_BASE_TOO_FAST="base_too_fast"
string CAUSE_WEAK_BRAKES="weak_brakes"

# The shield has sent a stop, and the robot goes on.
string CAUSE_NOT_STOPPED="not_stopped"

# The shield sends a stop.
string CAUSE_STALE_COMMAND="stale_command"
string CAUSE_INVALID_COMMAND="invalid_command"
string CAUSE_TIME_JUMP="time_jump"

builtin_interfaces/Time stamp
uint64 run
int32 step
int16 requested         # the planner's level for this step, or NO_REQUEST without a valid permit
int16 permitted         # the level in force
int16 driven            # the level of the command that left the shield last
int16[] ahead           # the highest level that the rules permit in each step from the robot on
float64 cap             # m/s; it differs from the permitted level's speed while it ramps up or down
float64 sent            # m/s of the command that left the shield last
bool stopping           # whether that command was all zeros
bool commanded          # whether commands are coming to the shield
string cause            # for programs: one of the CAUSE constants, or the cause in a Progress from a sensor of your own
string reason           # a sentence for people
float64 lost            # seconds that the shield has cost since it began
float32[] outside       # on a site, by how much each level's rule is not met; 0 if it is
bool shadow             # true: the cap is reported but NOT applied
float64 max_risk        # the bound in force; the observer holds the robot's own near misses against it
float64 deceleration    # m/s^2, and
float64 reaction_time   # seconds, that the shield reckons with; the observer looks as far ahead as they need
