from .build import build_panel as build_panel
from .draft import draft_project as draft_project
