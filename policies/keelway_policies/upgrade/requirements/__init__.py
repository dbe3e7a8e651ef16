"""Requirements as data: reads and edits each kind of list, and keeps lock files in step."""
