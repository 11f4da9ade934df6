from .fitting import fit as fit
from .folders import load_model as load_model
from .result import Plan as Plan
from .result import Result as Result
from .result import open_version as open_version
