"""The places where files lie. Each is a module, and `dispatch` picks one by URI.

Both have `stat`, `is_folder`, `names`, `scan`, `walk`, `versions`, `stream`, `read_range`, `create` and
`write_fenced`, as `local` describes them.
`remote` also has `connect`, `reader`, `scan_below` and `remove_one`.
"""
