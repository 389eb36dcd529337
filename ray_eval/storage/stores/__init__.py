"""The places where files lie. Each is a module, and `dispatch` picks one by URI.

Every store has `stat`, `is_folder`, `names`, `scan`, `walk`, `stream`, `read_range`, `create` and `write_fenced`, as
`local` describes them. A remote one also has `connect`, `reader`, `scan_below` and `remove_one`, as `s3` does.
"""
