from .csv_files import write_csv_files as write_csv_files
from .exhibits import chart as chart
from .exhibits import charts as charts
from .exhibits import table as table
from .inputs import ReportInputs as ReportInputs
from .page import report_html as report_html
from .plan_advice import plan_is_advised as plan_is_advised
from .workbook import write_workbook as write_workbook
