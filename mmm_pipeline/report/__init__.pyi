from .figures import save_figure as save_figure
from .page import write_report as write_report
