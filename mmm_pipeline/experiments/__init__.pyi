from .effects import Effect as Effect
from .series import series_effect as series_effect
from .stored import linked_readouts as linked_readouts
from .stored import read_version as read_version
from .stored import study_power as study_power
from .synthetic import synthetic_control as synthetic_control
from .tbr import tbr_effect as tbr_effect
