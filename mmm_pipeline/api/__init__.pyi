from .folders import load_model as load_model
