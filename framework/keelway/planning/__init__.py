"""What must run, and why.

A node depends on everything, less what is shown not to matter. `observation` and `tracking` find
out what a node used as it ran, and `recording` keeps that as its `facts`. Later, `judge` compares
those facts with the present, `planner` turns the answers into a plan, and `supervision` carries
the plan through a run.

- What a node rests on: `recipes` for what the project declares, `surroundings` for code and
  libraries, `reads` and `named_files` for files and variables, and `places` for stored data.
- Whether a change to the code reaches a node: `changes`, by way of `sources`, `statements` and
  `reach`. `shared_state` finds the nodes that affect each other past the catalog.
- The ways to leave work out: `views` and `resuming`. `unchanged` answers before any import.
- The keys of a node with `each`: `parts` judges them, and `key_states` tells people how they stand.
- The selector `changed:`, which compares with a git revision in place of history: `revisions`.
- Runs at the same time: `overlaps`.
"""
