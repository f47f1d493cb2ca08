"$id": https://jupyter-tb-hpc.invalid/events/board
version: "1"
title: TensorBoard life cycle
description: A board changed its state, or was forgotten.
type: object
required: [action, id, logdirs]
properties:
  action:
    description: The new state, or `forgotten`.
    enum: [starting, running, asleep, stopped, failed, forgotten]
  id:
    description: The board's id.
    type: integer
  logdirs:
    description: The directories that the board reads.
    type: array
    items:
      type: string
