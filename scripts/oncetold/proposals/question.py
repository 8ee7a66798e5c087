# moved
from oncetold.proposals.decision import question_for as question_for
