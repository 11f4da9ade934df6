from .exhibits import chart as chart
from .exhibits import charts as charts
from .exhibits import table as table
from .inputs import ReportInputs as ReportInputs
from .page import report_html as report_html
