from .build import build_panel as build_panel
from .draft import draft_project as draft_project
from .frames import save_frames as save_frames
from .geos import kpi_by_geo as kpi_by_geo
