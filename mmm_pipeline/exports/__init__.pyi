from .currency import meanings as meanings
from .read import read_export as read_export
from .surveys import survey as survey
