from .atomic import replacing as replacing
from .manifest import Stage as Stage
from .manifest import code_hash as code_hash
from .project import Project as Project
from .pruning import prune as prune
from .publishing import Shelf as Shelf
from .schema import schemas as schemas
from .version import Version as Version
