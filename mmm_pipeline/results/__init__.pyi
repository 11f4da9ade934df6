from .previews import preview as preview
from .previews import priors_record as priors_record
from .tables import result_tables as result_tables
