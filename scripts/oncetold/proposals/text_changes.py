# moved
from oncetold.proposals.changes import Append as Append
from oncetold.proposals.changes import Create as Create
from oncetold.proposals.changes import Delete as Delete
from oncetold.proposals.changes import Replace as Replace
from oncetold.proposals.changes import rewrite as rewrite
from oncetold.proposals.entry_changes import AddRule as AddRule
from oncetold.proposals.entry_changes import RemoveRule as RemoveRule
