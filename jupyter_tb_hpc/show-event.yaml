"$id": https://jupyter-tb-hpc.invalid/events/show
version: "1"
title: Show a board
description: A command asks JupyterLab to open a board's tab.
type: object
required: [id, terminal]
properties:
  id:
    description: The board's id.
    type: integer
  terminal:
    description: The name of the Jupyter terminal that the command ran in, or empty.
    type: string
