# moved
from oncetold.lessons.merging import new_id as new_id
from oncetold.lessons.merging import with_entries as with_entries
from oncetold.lessons.merging import with_slots as with_slots
from oncetold.lessons.merging import without as without
