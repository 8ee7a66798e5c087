# moved
from oncetold.app.hooks.delivery import is_loaded as is_loaded
