openapi: 3.1.0
info:
  title: jupyter-tb-hpc
  version: "1"
  description: >-
    Paths are below Jupyter's base URL, and need Jupyter's login. GET needs `read` on the
    authorizer resource `tensorboard`; the other methods need `execute`.
security:
  - token: []
paths:
  /api/tensorboard/boards:
    get:
      summary: List boards, most recently opened first
      description: Of thousands on a slow home, the oldest may be missing for the first seconds.
      parameters:
        - name: recent
          in: query
          schema: {type: integer, minimum: 0}
          description: Only so many, and any others that this server has started or stopped.
      responses:
        "200":
          description: The boards, and a warning for each saved record that cannot be read.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/BoardListing"}
        4XX: {$ref: "#/components/responses/Refusal"}
    post:
      summary: Open a board, without waiting for it to start
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Request"}
      responses:
        "200": {$ref: "#/components/responses/Board", description: Known; started again if need be.}
        "201": {$ref: "#/components/responses/Board", description: New.}
        4XX: {$ref: "#/components/responses/Refusal"}
  /api/tensorboard/preview:
    post:
      summary: Check a request for a board, and open nothing
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Request"}
      responses:
        "200":
          description: What the request would open.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Preview"}
        4XX: {$ref: "#/components/responses/Refusal"}
  /api/tensorboard/boards/{id}:
    get:
      summary: Describe a board, without waking it
      parameters: &id
        - {name: id, in: path, required: true, schema: {type: integer}}
      responses: &board
        "200": {$ref: "#/components/responses/Board"}
        4XX: {$ref: "#/components/responses/Refusal"}
    patch:
      summary: Rename a board. Its id stays.
      parameters: *id
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [title]
              additionalProperties: false
              properties:
                title:
                  type: [string, "null"]
                  maxLength: 200
                  description: Empty or null for the title that its directories give.
      responses: *board
    delete:
      summary: Stop and forget a board
      parameters: *id
      responses: &done
        "204": {description: Done.}
        4XX: {$ref: "#/components/responses/Refusal"}
  /api/tensorboard/boards/{id}/restore:
    post:
      summary: Bring back a board that this server has forgotten, without starting it
      parameters: *id
      responses: *board
  /api/tensorboard/boards/{id}/touch:
    post:
      summary: Make a board the most recently opened, without starting it
      parameters: *id
      responses: *board
  /api/tensorboard/boards/{id}/stop:
    post:
      summary: Stop a board until the user starts it
      parameters: *id
      responses: *board
  /api/tensorboard/boards/{id}/restart:
    post:
      summary: Give a board a new worker
      parameters: *id
      responses: *board
  /api/tensorboard/boards/{id}/mirror:
    get:
      summary: Propose a directory that the site allows for a copy of a job board's logs
      parameters: *id
      responses:
        "200":
          description: Null if there is none to propose.
          content:
            application/json:
              schema:
                type: object
                required: [directory]
                properties: {directory: {type: [string, "null"]}}
        4XX: {$ref: "#/components/responses/Refusal"}
    post:
      summary: Keep a copy of a job board's logs, in a new folder inside a directory
      parameters: *id
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [directory], properties: {directory: {type: string}}}
      responses: *board
  /api/tensorboard/boards/{id}/log:
    get:
      summary: The last 64 KB of the worker's output
      parameters: *id
      responses:
        "200":
          description: Plain text.
          content: {text/plain: {schema: {type: string}}}
        4XX: {$ref: "#/components/responses/Refusal"}
  /api/tensorboard/boards/{id}/scalars:
    get:
      summary: Every scalar point of a board, as CSV
      description: >-
        Wakes the board, and waits until its logs are read. If they change or fail once the answer
        has begun, the connection is broken off, so an answer that ends is whole.
      parameters:
        - {name: id, in: path, required: true, schema: {type: integer}}
        - {name: runs, in: query, schema: {$ref: "#/components/schemas/Texts"}, description: Globs.}
        - {name: tags, in: query, schema: {$ref: "#/components/schemas/Texts"}, description: Globs.}
        - {name: start, in: query, schema: {type: integer}, description: The first step.}
        - {name: stop, in: query, schema: {type: integer}, description: The last step.}
        - name: superseded
          in: query
          schema: {type: boolean}
          description: Add the points that resumed jobs replaced, as runs of their own.
      responses:
        "200":
          description: The columns are run, tag, step, wall_time and value.
          content: {text/csv: {schema: {type: string}}}
        4XX: {$ref: "#/components/responses/Refusal"}
  /api/tensorboard/boards/{id}/runs:
    get:
      summary: A row for each training, with its status and exact figures. Wakes the board.
      parameters:
        - {name: id, in: path, required: true, schema: {type: integer}}
        - name: tags
          in: query
          description: Only the figures of the tags that match one of these globs.
          schema: {$ref: "#/components/schemas/Texts"}
        - name: rank
          in: query
          description: The tag to rank by. By default, the one that Runs starts on.
          schema: {type: string}
        - name: goal
          in: query
          description: Which way is better. By default, what the tag suggests.
          schema: {enum: [min, max]}
        - name: by
          in: query
          description: >-
            Which figure of a curve is its score. `final` is the mean of the last tenth of its points,
            rounded down but at least one. By default, `final` for a reward, and otherwise `best`.
          schema: {enum: [best, last, final]}
        - name: group_by
          in: query
          description: The keys that make a setting. By default, all that differ but seeds.
          schema: {$ref: "#/components/schemas/Texts"}
      responses:
        "200":
          description: In the order of their names, once all logs have been read.
          content:
            application/json:
              schema:
                type: object
                required: [runs, rank, goal, by, best, differing, settings, jobs_note]
                properties:
                  rank: {type: [string, "null"], description: The tag that was ranked by. Null if none is a result.}
                  goal: {enum: [min, max, null]}
                  by: {enum: [best, last, final, null]}
                  jobs_note: {type: [string, "null"], description: Why the jobs of runs may be missing.}
                  differing:
                    description: The keys of the hyperparameters that Runs shows as columns.
                    $ref: "#/components/schemas/Texts"
                  settings:
                    description: The best first.
                    type: array
                    items: {$ref: "#/components/schemas/Setting"}
                  best: {type: [string, "null"], description: The name of the best run.}
                  runs: {type: array, items: {$ref: "#/components/schemas/Run"}}
        4XX: {$ref: "#/components/responses/Refusal"}
  /api/tensorboard/logdirs:
    get:
      summary: Search for log directories
      description: Waits up to 1.5 s. While `searching` is true, ask again within 4 s for more.
      parameters:
        - {name: near, in: query, schema: {type: string}, description: Search around this path.}
        - {name: quick, in: query, schema: {type: string}, description: "If set, wait only 0.2 s."}
        - name: within
          in: query
          schema: {type: string}
          description: Begin a thorough search of this `skipped` folder. Ask without it for the rest.
      responses:
        "200":
          description: A tree of folders, newest first. It starts from what was found last time.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/LogdirSearch"}
        4XX: {$ref: "#/components/responses/Refusal"}
  /api/tensorboard/completions:
    get:
      summary: Directories that continue a partly typed path
      parameters:
        - {name: path, in: query, schema: {type: string}}
      responses:
        "200":
          description: Up to 50 paths, spelled as they were begun.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Completions"}
        4XX: {$ref: "#/components/responses/Refusal"}
  /api/tensorboard/matches:
    get:
      summary: The directories that a glob matches now
      parameters:
        - {name: path, in: query, required: true, schema: {type: string}}
      responses:
        "200":
          description: Their real paths. A path with no wildcard gives itself.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Matches"}
        4XX: {$ref: "#/components/responses/Refusal"}
  /api/tensorboard/environments:
    get:
      summary: Where boards can run
      responses:
        "200":
          description: The default first.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/EnvironmentListing"}
        4XX: {$ref: "#/components/responses/Refusal"}
  /api/tensorboard/jobs:
    get:
      summary: The user's Slurm jobs
      description: Slurm is asked if the list is over 30 s old.
      parameters:
        - {name: refresh, in: query, schema: {type: string}, description: "If set, ask Slurm now."}
        - {name: look, in: query, schema: {type: string}, description: A job to search for logs now.}
      responses:
        "200":
          description: No jobs, and `available` false, without Slurm.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/JobListing"}
        4XX: {$ref: "#/components/responses/Refusal"}
  /api/tensorboard/stock:
    get:
      summary: The user's stock TensorBoards that listen on this node
      responses:
        "200":
          description: Each with a request that opens the same logs privately.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/StockListing"}
        4XX: {$ref: "#/components/responses/Refusal"}
  /api/tensorboard/stock/{id}:
    delete:
      summary: End the stock TensorBoard with this process id
      parameters: *id
      responses: *done
  /api/tensorboard/prewarm:
    post:
      summary: Keep a spare worker for three minutes, if the `prewarm` option allows
      responses: *done
components:
  securitySchemes:
    token: {type: apiKey, in: header, name: Authorization, description: "`token <Jupyter's token>`"}
  responses:
    Board:
      description: The board.
      content: {application/json: {schema: {$ref: "#/components/schemas/Board"}}}
    Refusal:
      description: >-
        400 bad request, 403 not allowed, 404 unknown, 409 not running, 413 too large, 424 a file
        system or Slurm does not answer, 429 too many boards in use.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Refusal"}
  schemas:
    Texts: {type: array, items: {type: string}}
    Request:
      type: object
      required: [logdirs]
      additionalProperties: false
      properties:
        logdirs: {type: array, items: {type: string}, minItems: 1, maxItems: 256}
        names: {$ref: "#/components/schemas/Texts", description: A run prefix for each directory.}
        args: {$ref: "#/components/schemas/Texts", description: TensorBoard flags.}
        cwd: {type: [string, "null"], description: For relative paths; by default Jupyter's root.}
        environment: {type: [string, "null"], description: A listed name or a Python's path.}
        job: {type: [string, integer, "null"], description: Run inside this Slurm job.}
        node: {type: [string, "null"], description: Which of the job's nodes.}
        mirror: {type: [string, "null"], description: Keep a copy of the job's logs in here.}
        like:
          type: [integer, "null"]
          description: >-
            Take over this board's name and view, unless the requested board exists under another
            name. The board that gives up its name keeps its link, and sleeps once nobody views it.
    Preview:
      type: object
      required: [logdirs, board]
      properties:
        logdirs: {$ref: "#/components/schemas/Texts", description: As the board would have them.}
        board:
          oneOf: [{$ref: "#/components/schemas/Board"}, {type: "null"}]
          description: Null if it would be new.
    Board:
      type: object
      required: [id, url, runs_url, title, name, logdirs, names, args, environment, job, node, mirror,
        job_ending, state, waiting, error, warnings, pid, memory_bytes, cpu_percent, opened, loader, progress,
        runs, last_write, empty, superseded, superseded_others, attempts, writers, thinned_above,
        unresponsive, mirror_state, mirror_age, can_restart]
      properties:
        id: {type: integer, minimum: 1, exclusiveMaximum: 9007199254740992}
        url: {type: string, pattern: "^/.*/$"}
        runs_url: {type: string, pattern: "^/", description: "Its Runs page, behind the same login."}
        title: {type: string}
        name: {type: [string, "null"], description: "The title, if the user chose it."}
        logdirs: {$ref: "#/components/schemas/Texts"}
        names: {$ref: "#/components/schemas/Texts"}
        args: {$ref: "#/components/schemas/Texts"}
        environment: {type: [string, "null"], description: Null for the default.}
        job: {type: [string, "null"]}
        node: {type: [string, "null"], description: Null for the job's first.}
        mirror: {type: [string, "null"], description: The folder that holds the copy.}
        mirror_state:
          enum: [copying, paused, complete, incomplete, null]
          description: >-
            Of the board's own copy: `copying` or `paused` until the job ends. For a running board
            of kept folders, that of the least complete.
        mirror_age:
          type: [number, "null"]
          description: For a board of kept folders, seconds since `mirror_state` was known to hold.
        job_ending: {type: [string, "null"]}
        can_restart: {type: boolean, description: False if its job has ended and left no copy.}
        state: {enum: [starting, running, asleep, stopped, failed]}
        waiting: {type: [string, "null"], description: Why a job's board has not started yet.}
        error: {type: [string, "null"]}
        warnings: {$ref: "#/components/schemas/Texts"}
        pid: {type: [integer, "null"], description: "The worker, or for a job, srun."}
        memory_bytes: {type: [integer, "null"]}
        cpu_percent: {type: [number, "null"]}
        opened: {type: number, description: Unix time.}
        loader: {enum: [fast, tensorboard, null]}
        progress:
          type: [object, "null"]
          description: Null unless a load is under way.
          required: [entries, bytes, bytes_read]
          properties:
            entries: {type: integer}
            bytes: {type: integer}
            bytes_read: {type: integer}
        runs: {type: [integer, "null"]}
        last_write: {type: [number, "null"], description: Unix time.}
        empty: {type: boolean, description: "Loaded, with nothing to show."}
        superseded: {type: [integer, "null"], description: Scalar points that resumed jobs replaced.}
        superseded_others:
          type: [integer, "null"]
          description: The same for images, histograms and all other values.
        attempts: {type: [integer, "null"], description: Earlier trainings in the same folders.}
        writers: {type: [integer, "null"], description: Other writers of the same tags at once.}
        thinned_above:
          type: [integer, "null"]
          description: Curves with more points than this are thinned; null if there is none.
        unresponsive:
          type: [string, "null"]
          description: Says what does not answer, while the worker or a path of a running board hangs.
    Run:
      type: object
      required: [name, fate, guessed, status, reason, notes, score, step, last_write, hparams,
        sources, scalars, job, jobs]
      properties:
        name: {type: string}
        fate: {enum: [running, stalled, finished, diverged, failed, unknown]}
        guessed: {type: boolean, description: True unless the fate was recorded or seen.}
        status: {enum: [live, quiet, ended early, non-finite], description: Follows from the fate.}
        reason: {type: string}
        notes: {$ref: "#/components/schemas/Texts", description: "Such as a harmless NaN."}
        score: {type: [number, "null"], description: The figure that it is ranked by.}
        job:
          description: The job that wrote its last point. Null unless only one can have.
          type: [object, "null"]
          required: [id, state, exit_code, output]
          properties:
            id: {type: string}
            state: {type: [string, "null"], description: "The scheduler's own word, if it has a record."}
            exit_code:
              type: [integer, "null"]
              description: >-
                Null while it runs, or if it was killed. With no record, that of the command that
                `keep` ran.
            output: {type: [string, "null"], description: The path of the file that has its errors.}
        jobs: {$ref: "#/components/schemas/Texts", description: "The ids of all its jobs, in order."}
        step: {type: [integer, "null"], description: The highest of any scalar that counts steps.}
        last_write: {type: number, description: Unix time of the newest event.}
        hparams:
          description: >-
            The whole configuration, by dotted key. A key that an HParams record has with slashes is
            given in that form too.
          $ref: "#/components/schemas/Hparams"
        sources: {$ref: "#/components/schemas/Texts", description: Where those came from.}
        scalars: {type: object, additionalProperties: {$ref: "#/components/schemas/Figures"}}
    Hparams: {type: object, additionalProperties: {type: [string, number, boolean]}}
    Setting:
      type: object
      description: >-
        Trainings that differ only by seed. `n`, `mean` and the sample deviation `std` are of the
        scores of those that have not diverged or failed.
      required: [name, hparams, runs, n, mean, std]
      properties:
        name: {type: string}
        hparams: {$ref: "#/components/schemas/Hparams"}
        runs: {$ref: "#/components/schemas/Texts"}
        n: {type: integer}
        mean: {type: [number, "null"]}
        std: {type: [number, "null"]}
    Figures:
      type: object
      description: Of all points of a tag but superseded ones. `min` and `max` are of finite values.
      required: [count, last, min, min_step, max, max_step, first_non_finite]
      properties:
        count: {type: integer}
        last: {type: [number, string], description: 'Or "NaN", "Infinity" or "-Infinity".'}
        min: {type: [number, "null"]}
        min_step: {type: [integer, "null"]}
        max: {type: [number, "null"]}
        max_step: {type: [integer, "null"]}
        first_non_finite: {type: [integer, "null"], description: A step.}
    Logdir:
      type: object
      required: [path, name, runs, trainings, partial, modified, live, members]
      properties:
        path: {type: string}
        real_path: {type: string, description: Only if `path` goes through a link.}
        name: {type: string, description: What tells it from its neighbours.}
        runs: {type: integer, description: "Folders with event files, at any depth."}
        trainings: {type: integer, description: "The same, with the parts of a training as one."}
        partial: {type: boolean, description: "Some of it was not searched, so there may be more."}
        modified: {type: number, description: Unix time of the last write.}
        live: {type: boolean, description: Written in the last five minutes.}
        members: {type: array, items: {$ref: "#/components/schemas/Logdir"}}
        in_job: {type: boolean, description: "In a job's list: only the job's node can see it."}
        node: {type: string, description: That node.}
    JobPhase:
      description: What a job's state means. It is paused while suspended, or between two other phases.
      enum: [waiting, running, paused, ending, ended]
    Job:
      type: object
      required: [id, name, state, phase, nodes, time_left, workdir, scratch, logdirs, array, reason,
        looked, look_error, look_hint, can_look]
      properties:
        id: {type: string}
        name: {type: string}
        state: {type: string, description: "The scheduler's own word, such as PENDING."}
        phase: {$ref: "#/components/schemas/JobPhase"}
        nodes: {$ref: "#/components/schemas/Texts"}
        time_left: {type: string}
        workdir: {type: string}
        scratch: {type: [string, "null"]}
        array: {type: [string, "null"], description: The array that this is a task of.}
        reason: {type: [string, "null"], description: Why it does not run.}
        looked: {type: [number, "null"], description: "Seconds since its nodes were searched, or without `job_scratch` its working directory."}
        look_error: {type: [string, "null"], description: Why the last search of them failed.}
        look_hint: {type: [string, "null"], description: What to do if a search found nothing.}
        can_look: {type: boolean, description: Whether `look` would search it.}
        logdirs: {type: array, items: {$ref: "#/components/schemas/Logdir"}}
    Environment:
      type: object
      required: [name, label, kind, python, default]
      properties:
        name: {type: string}
        label: {type: string}
        kind: {enum: [jupyter, site, kernel]}
        python: {type: [string, "null"]}
        default: {type: boolean}
    StockTensorBoard:
      type: object
      required: [pid, port, request]
      properties:
        pid: {type: integer}
        port: {type: integer}
        request: {oneOf: [{$ref: "#/components/schemas/Request"}, {type: "null"}]}
    BoardListing:
      type: object
      required: [boards, older, warnings]
      properties:
        older: {type: integer, description: "How many boards `recent` left out."}
        boards: {type: array, items: {$ref: "#/components/schemas/Board"}}
        warnings: {$ref: "#/components/schemas/Texts"}
    LogdirSearch:
      type: object
      required: [logdirs, complete, searching, skipped]
      properties:
        logdirs: {type: array, items: {$ref: "#/components/schemas/Logdir"}}
        complete: {type: boolean}
        skipped:
          type: array
          description: Up to 50 folders that were not searched, or not to their end.
          items:
            type: object
            required: [path, reason]
            properties:
              path: {type: string}
              reason: {enum: [data set, too deep, out of time, no answer]}
        notes: {$ref: "#/components/schemas/Texts", description: Search roots that are not set.}
        searching: {type: boolean}
    Completions:
      type: object
      required: [completions]
      properties:
        completions: {$ref: "#/components/schemas/Texts"}
    Matches:
      type: object
      required: [matches]
      properties:
        matches: {$ref: "#/components/schemas/Texts"}
    EnvironmentListing:
      type: object
      required: [environments]
      properties:
        environments: {type: array, items: {$ref: "#/components/schemas/Environment"}}
    JobListing:
      type: object
      required: [scheduler, jobs, arrays, omitted, age, available, error, notice, searching]
      properties:
        scheduler: {type: string, description: "The scheduler's name, as users know it."}
        jobs: {type: array, items: {$ref: "#/components/schemas/Job"}}
        arrays:
          type: array
          description: How many tasks of each array are in each state, with those left out.
          items:
            type: object
            required: [id, state, phase, tasks]
            properties:
              id: {type: string}
              state: {type: string}
              phase: {$ref: "#/components/schemas/JobPhase"}
              tasks: {type: integer}
        omitted: {type: integer, description: "Left out: beyond 1,000, or 200 of one array."}
        age: {type: [number, "null"], description: Seconds since Slurm gave the list.}
        notice: {type: [string, "null"], description: Why boards cannot run inside jobs here.}
        available: {type: boolean}
        error: {type: [string, "null"], description: Why the list may be out of date.}
        searching: {type: boolean, description: More log directories may be found.}
    StockListing:
      type: object
      required: [stock]
      properties:
        stock: {type: array, items: {$ref: "#/components/schemas/StockTensorBoard"}}
    Refusal:
      type: object
      required: [message]
      properties:
        message: {type: string}
