# moved
from oncetold.lessons.recall import Postings as Postings
from oncetold.lessons.recall import match_strengths as match_strengths
