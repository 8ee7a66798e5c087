# moved
Finding = tuple[bool, str]
