"""One image's regions on the host, with their texts, lines, blocks and cells."""
