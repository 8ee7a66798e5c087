# moved
from oncetold.lessons.recall import START_BUDGET as START_BUDGET
from oncetold.lessons.recall import Card as Card
from oncetold.lessons.recall import Overview as Overview
