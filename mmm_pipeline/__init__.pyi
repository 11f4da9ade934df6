from .api import load_model as load_model
from .errors import InputError as InputError
from .experiments import Effect as Effect
from .experiments import series_effect as series_effect
from .experiments import synthetic_control as synthetic_control
from .experiments import tbr_effect as tbr_effect
from .exports import read_export as read_export
from .planning import lift_design as lift_design
