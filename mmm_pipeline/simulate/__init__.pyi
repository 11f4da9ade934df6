from . import cases as cases
from .demo import demo_files as demo_files
from .variants import funnel as funnel
from .variants import lead_account as lead_account
from .variants import two_products as two_products
from .worlds import World as World
from .worlds import source_for as source_for
from .worlds import world as world
