# moved
from oncetold.lessons.library import neighbours as neighbours
