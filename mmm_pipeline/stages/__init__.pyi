from .declaration import Stage as Stage
from .graph import STAGES as STAGES
from .graph import stages_up_to as stages_up_to
from .problems import drift_between as drift_between
from .reporting import report_inputs as report_inputs
from .running import run_stage as run_stage
from .running import run_up_to as run_up_to
