# The part of the E2B platform API that abx calls and serves.
#
# Reply fields are optional and states are plain strings, because compatible services omit and
# extend them. Error replies are left out on purpose: the transport reads those itself, so a body
# of any shape keeps its HTTP status.
#
#   x-repeatable  sending the request twice does no harm, so it may be retried after any failure
#   x-timeout-factor    the reply is awaited this many times `http_timeout`
#   x-origin      where a part that E2B's own document lacks is described
openapi: 3.0.3
info:
  title: E2B-compatible platform
  version: 0.3.0

paths:
  /sandboxes:
    post:
      operationId: create_sandbox
      summary: Start a sandbox from a template or a snapshot
      x-timeout-factor: 4
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/NewSandbox'}}}
      responses:
        '201': &access
          description: How to reach the sandbox
          content: {application/json: {schema: {$ref: '#/components/schemas/Sandbox'}}}

  /v2/sandboxes:
    post:
      operationId: create_sandbox_v2
      summary: The form of create that takes a retention. Alibaba lacks this route
      x-origin: E2B's Python SDK 2.68.0
      x-timeout-factor: 4
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/NewSandbox'}}}
      responses:
        '201': *access
    get:
      operationId: list_sandboxes
      summary: One page of sandboxes; the X-Next-Token header names the next
      x-repeatable: true
      parameters:
        - {name: metadata, in: query, schema: {type: string}, description: 'Encoded pairs, as in a=1&b=2'}
        - {name: state, in: query, schema: {type: string}, description: States joined by commas}
        - {name: startedAfter, in: query, schema: {type: string, format: date-time}}
        - {name: template, in: query, schema: {type: string}}
        - {name: order, in: query, schema: {type: string}, description: 'asc or desc, by start time'}
        - &limit {name: limit, in: query, schema: {type: integer, format: int64}}
        - &nextToken {name: nextToken, in: query, schema: {type: string}}
      responses:
        '200':
          description: The page
          content:
            application/json:
              schema: {type: array, items: {$ref: '#/components/schemas/ListedSandbox'}}

  /sandboxes/{sandboxID}:
    get:
      operationId: get_sandbox
      summary: Describe a sandbox
      x-repeatable: true
      parameters:
        - &sandboxID {name: sandboxID, in: path, required: true, schema: {type: string}}
      responses:
        '200':
          description: The sandbox
          content: {application/json: {schema: {$ref: '#/components/schemas/SandboxDetail'}}}
    delete:
      operationId: kill_sandbox
      summary: End a sandbox and delete its files
      x-repeatable: true
      parameters: [*sandboxID]
      responses:
        '204': &done {description: Done}

  /sandboxes/{sandboxID}/connect:
    post:
      operationId: connect_sandbox
      summary: Wake the sandbox if it is paused, and move its deadline later but never earlier
      x-repeatable: true
      x-timeout-factor: 4
      parameters: [*sandboxID]
      requestBody: &lifetime
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/Lifetime'}}}
      responses:
        '200': *access
        '201': *access

  /v2/sandboxes/{sandboxID}/connect:
    post:
      operationId: reboot_sandbox
      summary: "Connect, with a say in how a paused sandbox resumes. With `memory: false` it starts from its disk alone"
      x-origin: E2B's Python SDK 2.68.0, `on_resume="reboot"`
      x-repeatable: true
      x-timeout-factor: 4
      parameters: [*sandboxID]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/ConnectRequest'}}}
      responses:
        '200': *access
        '201': *access

  /sandboxes/{sandboxID}/timeout:
    post:
      operationId: set_sandbox_timeout
      summary: Set the deadline, counted from now
      x-repeatable: true
      parameters: [*sandboxID]
      requestBody: *lifetime
      responses:
        '204': *done

  /sandboxes/{sandboxID}/refreshes:
    post:
      operationId: refresh_sandbox
      summary: Move a running sandbox's deadline later, but never earlier
      x-repeatable: true
      parameters: [*sandboxID]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/RefreshRequest'}}}
      responses:
        '204': *done

  /sandboxes/{sandboxID}/paused-retention:
    put:
      operationId: set_paused_retention
      summary: Set how long a sandbox may stay paused before it is deleted
      x-origin: E2B's Python SDK 2.68.0
      x-repeatable: true
      parameters: [*sandboxID]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/Retention'}}}
      responses:
        '204': *done

  /sandboxes/{sandboxID}/pause:
    post:
      operationId: pause_sandbox
      summary: Pause a sandbox; 409 if it is paused already
      x-repeatable: true
      # E2B saves memory at about 4 s for each GiB.
      x-timeout-factor: 10
      parameters: [*sandboxID]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/PauseRequest'}}}
      responses:
        '204': *done

  /sandboxes/{sandboxID}/fork:
    post:
      operationId: fork_sandbox
      summary: Start copies of a sandbox; each succeeds or fails alone
      x-timeout-factor: 10
      parameters: [*sandboxID]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/ForkRequest'}}}
      responses:
        '201':
          description: One entry for each copy
          content:
            application/json:
              schema: {type: array, items: {$ref: '#/components/schemas/ForkResult'}}

  /sandboxes/{sandboxID}/logs:
    get:
      operationId: get_sandbox_logs
      summary: Log lines, oldest first
      x-repeatable: true
      parameters:
        - *sandboxID
        - {name: start, in: query, schema: {type: integer, format: int64}, description: Unix milliseconds}
      responses:
        '200':
          description: The lines
          content: {application/json: {schema: {$ref: '#/components/schemas/Logs'}}}

  /v2/sandboxes/{sandboxID}/logs:
    get:
      operationId: search_sandbox_logs
      summary: The log entries that match
      x-repeatable: true
      parameters:
        - *sandboxID
        - {name: search, in: query, schema: {type: string}, description: Text that the message must have}
        - {name: level, in: query, schema: {type: string}, description: The least level}
        - {name: direction, in: query, schema: {type: string}, description: 'forward or backward, in time'}
        - *limit
      responses:
        '200':
          description: The entries
          content: {application/json: {schema: {$ref: '#/components/schemas/SandboxLogEntries'}}}

  /sandboxes/metrics:
    get:
      operationId: get_latest_metrics
      summary: The latest sample of each of several running sandboxes
      x-repeatable: true
      parameters:
        - {name: sandbox_ids, in: query, required: true, schema: {type: string}, description: Up to 100 ids joined by commas}
      responses:
        '200':
          description: The samples
          content: {application/json: {schema: {$ref: '#/components/schemas/LatestMetrics'}}}

  /teams/{teamID}/metrics:
    get:
      operationId: get_team_metrics
      summary: How many sandboxes a team ran and started, over time
      x-repeatable: true
      parameters:
        - &teamID {name: teamID, in: path, required: true, schema: {type: string}}
        - &periodStart {name: start, in: query, schema: {type: integer, format: int64}, description: Unix seconds}
        - &periodEnd {name: end, in: query, schema: {type: integer, format: int64}, description: Unix seconds}
      responses:
        '200':
          description: The samples
          content:
            application/json:
              schema: {type: array, items: {$ref: '#/components/schemas/TeamMetric'}}

  /teams/{teamID}/metrics/max:
    get:
      operationId: get_team_peak
      summary: The highest value of one of a team's metrics
      x-repeatable: true
      parameters:
        - *teamID
        - {name: metric, in: query, required: true, schema: {type: string}}
        - *periodStart
        - *periodEnd
      responses:
        '200':
          description: The value and its time
          content: {application/json: {schema: {$ref: '#/components/schemas/TeamPeak'}}}

  /sandboxes/{sandboxID}/network:
    put:
      operationId: update_network
      summary: Replace all of a running sandbox's network rules
      x-repeatable: true
      parameters: [*sandboxID]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/NetworkUpdate'}}}
      responses:
        '204': *done

  /sandboxes/{sandboxID}/network/log:
    get:
      operationId: get_network_log
      summary: The outgoing connections that were let through, were refused or failed, oldest first
      x-origin: abx
      x-repeatable: true
      parameters:
        - *sandboxID
        - {name: start, in: query, schema: {type: integer, format: int64}, description: Unix milliseconds}
      responses:
        '200':
          description: The entries
          content:
            application/json:
              schema: {type: array, items: {$ref: '#/components/schemas/NetworkEvent'}}

  /secrets:
    get:
      operationId: list_secrets
      summary: One page of stored secrets, without their values
      x-repeatable: true
      parameters: [*limit, *nextToken]
      responses:
        '200':
          description: The page
          content:
            application/json:
              schema: {type: array, items: {$ref: '#/components/schemas/StoredSecret'}}
    post:
      operationId: create_secret
      summary: Store a secret; 409 if its name is taken
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/NewSecret'}}}
      responses:
        '201': &storedSecret
          description: The secret, without its value
          content: {application/json: {schema: {$ref: '#/components/schemas/StoredSecret'}}}

  /secrets/{secretID}:
    get:
      operationId: get_secret
      summary: Describe a secret, given its id or its name
      x-repeatable: true
      parameters:
        - &secretID {name: secretID, in: path, required: true, schema: {type: string}}
      responses:
        '200': *storedSecret
    post:
      operationId: update_secret
      summary: Give a secret a new value
      parameters: [*secretID]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/SecretUpdate'}}}
      responses:
        '200': *storedSecret
    delete:
      operationId: delete_secret
      summary: Delete a secret
      x-repeatable: true
      parameters: [*secretID]
      responses:
        '204': *done

  /volumes:
    get:
      operationId: list_volumes
      summary: Every volume
      x-repeatable: true
      responses:
        '200':
          description: The volumes, without their tokens
          content:
            application/json:
              schema: {type: array, items: {$ref: '#/components/schemas/Volume'}}
    post:
      operationId: create_volume
      summary: Make an empty volume; 400 if its name is taken
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/NewVolume'}}}
      responses:
        '201': &volume
          description: The volume, with the token for its files
          content: {application/json: {schema: {$ref: '#/components/schemas/Volume'}}}

  /volumes/{volumeID}:
    get:
      operationId: get_volume
      summary: Describe a volume
      x-repeatable: true
      parameters:
        - &volumeID {name: volumeID, in: path, required: true, schema: {type: string}}
      responses:
        '200': *volume
    delete:
      operationId: delete_volume
      summary: Delete a volume and its files
      x-repeatable: true
      x-timeout-factor: 10
      parameters: [*volumeID]
      responses:
        '204': *done

  /sandboxes/{sandboxID}/metrics:
    get:
      operationId: get_sandbox_metrics
      summary: Samples of resource use, oldest first
      x-repeatable: true
      parameters:
        - *sandboxID
        - {name: start, in: query, schema: {type: integer, format: int64}, description: Unix seconds}
      responses:
        '200':
          description: The samples
          content:
            application/json:
              schema: {type: array, items: {$ref: '#/components/schemas/Metric'}}

  /sandboxes/{sandboxID}/snapshots:
    post:
      operationId: create_snapshot
      summary: Save a sandbox as a template
      x-timeout-factor: 10
      parameters: [*sandboxID]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/SnapshotRequest'}}}
      responses:
        '201':
          description: The snapshot
          content: {application/json: {schema: {$ref: '#/components/schemas/Snapshot'}}}

  /snapshots:
    get:
      operationId: list_snapshots
      summary: One page of snapshots; the X-Next-Token header names the next
      x-repeatable: true
      parameters:
        - {name: sandboxID, in: query, schema: {type: string}}
        - {name: name, in: query, schema: {type: string}}
        - *limit
        - *nextToken
      responses:
        '200':
          description: The page
          content:
            application/json:
              schema: {type: array, items: {$ref: '#/components/schemas/Snapshot'}}

  /templates:
    get:
      operationId: list_templates
      summary: Every template, as the service describes it
      x-repeatable: true
      parameters:
        - {name: teamID, in: query, schema: {type: string}}
      responses:
        '200':
          description: The templates
          content: {application/json: {schema: {type: array, items: {type: object}}}}

  /v2/templates:
    get:
      operationId: list_templates_by_page
      summary: One page of templates. E2B refuses the plain list above 5,000 templates; Alibaba lacks this route
      x-repeatable: true
      parameters:
        - {name: teamID, in: query, schema: {type: string}}
        - *limit
        - *nextToken
      responses:
        '200':
          description: The page
          content: {application/json: {schema: {type: array, items: {type: object}}}}

  /templates/{templateID}:
    get:
      operationId: get_template
      summary: One template, as the service describes it
      x-repeatable: true
      parameters:
        - &templateID {name: templateID, in: path, required: true, schema: {type: string}}
      responses:
        '200':
          description: The template
          content: {application/json: {schema: {type: object}}}
    delete:
      operationId: delete_template
      summary: Delete a template or a snapshot
      x-repeatable: true
      parameters: [*templateID]
      responses:
        '204': *done

  /v2/templates/{templateID}:
    patch:
      operationId: set_template_access
      summary: Open a template to everyone, or close it
      x-repeatable: true
      parameters: [*templateID]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/TemplateAccess'}}}
      responses:
        '200':
          description: Its public names
          content: {application/json: {schema: {$ref: '#/components/schemas/TemplateNames'}}}

  /v3/templates:
    post:
      operationId: request_build
      summary: Make a template if its name is new, and a build that waits to be started
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/BuildRequest'}}}
      responses:
        '200': &build
          description: The two ids
          content: {application/json: {schema: {$ref: '#/components/schemas/Build'}}}
        '201': *build
        '202': *build

  /templates/{templateID}/files/{hash}:
    get:
      operationId: get_upload_link
      summary: Whether the service has the files of one step, and where to put them
      x-repeatable: true
      parameters: [*templateID, {name: hash, in: path, required: true, schema: {type: string}}]
      responses:
        '200': &link
          description: The link
          content: {application/json: {schema: {$ref: '#/components/schemas/UploadLink'}}}
        '201': *link

  /v2/templates/{templateID}/builds/{buildID}:
    post:
      operationId: start_build
      summary: Start a build
      parameters: [*templateID, &buildID {name: buildID, in: path, required: true, schema: {type: string}}]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/Recipe'}}}
      responses:
        '200': *done
        '202': *done
        '204': *done

  /templates/{templateID}/builds/{buildID}/status:
    get:
      operationId: get_build_status
      summary: How a build stands, and its log from an offset on
      x-repeatable: true
      parameters:
        - *templateID
        - *buildID
        - {name: logsOffset, in: query, schema: {type: integer, format: int64}}
        - &level {name: level, in: query, schema: {type: string}, description: The lowest level of the entries}
      responses:
        '200':
          description: The state
          content: {application/json: {schema: {$ref: '#/components/schemas/BuildStatus'}}}

  /templates/{templateID}/builds/{buildID}/logs:
    get:
      operationId: get_build_logs
      summary: Up to 100 entries of a build's log
      x-repeatable: true
      parameters:
        - *templateID
        - *buildID
        - {name: direction, in: query, schema: {type: string}, description: 'forward, or backward for the newest first'}
        - *level
      responses:
        '200':
          description: The entries
          content: {application/json: {schema: {$ref: '#/components/schemas/BuildLogs'}}}

  /templates/{templateID}/builds:
    get:
      operationId: list_builds
      summary: One page of a template's builds, newest first
      x-origin: E2B's Python SDK 2.68.0
      x-repeatable: true
      parameters:
        - *templateID
        - {name: statuses, in: query, schema: {type: string}, description: Joined by commas}
        - {name: tags, in: query, schema: {type: string}, description: Joined by commas}
        - *limit
        - *nextToken
      responses:
        '200':
          description: The page
          content:
            application/json:
              schema: {type: array, items: {$ref: '#/components/schemas/ListedBuild'}}

  /templates/aliases/{alias}:
    get:
      operationId: resolve_alias
      summary: The template that has a name
      x-repeatable: true
      parameters:
        - {name: alias, in: path, required: true, schema: {type: string}}
      responses:
        '200':
          description: The template's id
          content: {application/json: {schema: {$ref: '#/components/schemas/TemplateAlias'}}}

  /default-templates:
    get:
      operationId: list_default_templates
      summary: The templates that the service offers to everyone
      x-origin: E2B's Python SDK 2.68.0
      x-repeatable: true
      responses:
        '200':
          description: The templates
          content: {application/json: {schema: {type: array, items: {type: object}}}}

  /templates/tags:
    post:
      operationId: assign_tags
      summary: Point tags at the build that a target names
      x-repeatable: true
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/NewTags'}}}
      responses:
        '201':
          description: The tags and their build
          content: {application/json: {schema: {$ref: '#/components/schemas/AssignedTags'}}}
    delete:
      operationId: remove_tags
      summary: Remove tags from a template
      x-repeatable: true
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/RemovedTags'}}}
      responses:
        '204': *done

  /templates/{templateID}/tags:
    get:
      operationId: list_tags
      summary: A template's tags, each with its build
      x-repeatable: true
      parameters: [*templateID]
      responses:
        '200':
          description: The tags
          content:
            application/json:
              schema: {type: array, items: {$ref: '#/components/schemas/TemplateTag'}}

  /templates/{templateID}/tags/exists:
    get:
      operationId: check_tag
      summary: Whether a template has a tag
      x-origin: E2B's Python SDK 2.68.0
      x-repeatable: true
      parameters: [*templateID, {name: tag, in: query, required: true, schema: {type: string}}]
      responses:
        '200':
          description: The answer
          content: {application/json: {schema: {$ref: '#/components/schemas/TagCheck'}}}

  /templates/{templateID}/tags/count:
    get:
      operationId: count_tags
      summary: How many tags a template has
      x-origin: E2B's Python SDK 2.68.0
      x-repeatable: true
      parameters: [*templateID]
      responses:
        '200':
          description: The number
          content: {application/json: {schema: {$ref: '#/components/schemas/TagCount'}}}

  /templates/{templateID}/tags/{tag}/assignments:
    get:
      operationId: list_tag_assignments
      summary: The builds that a tag has pointed at, newest first
      x-origin: E2B's Python SDK 2.68.0
      x-repeatable: true
      parameters: [*templateID, {name: tag, in: path, required: true, schema: {type: string}}]
      responses:
        '200':
          description: The first page
          content: {application/json: {schema: {$ref: '#/components/schemas/TagHistory'}}}

components:
  schemas:
    NewSandbox:
      type: object
      required: [templateID]
      properties:
        templateID: &text {type: string}
        timeout: &count {type: integer, format: int64}
        secure: &switch {type: boolean}
        allow_internet_access: *switch
        cpuCount: &newerCount {<<: *count, x-origin: E2B's Python SDK 2.68.0}
        memoryMB: *newerCount
        autoPause: *switch
        autoPauseMemory: *switch
        pausedRetentionSeconds: *newerCount
        mcp: {type: object}
        iam: {type: object}
        autoResume: {$ref: '#/components/schemas/AutoResume'}
        network: {$ref: '#/components/schemas/Network'}
        metadata: &pairs {type: object, additionalProperties: {type: string}}
        envVars: *pairs
        volumeMounts: &mounts {type: array, items: {$ref: '#/components/schemas/VolumeMount'}}
        abxMachine: &machine {$ref: '#/components/schemas/Machine', x-origin: abx}

    Machine:
      type: object
      description: Mounts and limits. abx's gateway takes them only from a command in its own process
      properties:
        mounts: {type: array, items: {$ref: '#/components/schemas/HostMount'}}
        memoryMB: *count
        cpus: {type: number, format: double}
        diskMB: *count
        nested: *switch
        memoryCgroup: {type: boolean, description: 'In a reply, whether a control group enforces the memory limit'}
        cpuCgroup: {type: boolean, description: The same for the CPU limit}

    HostMount:
      type: object
      required: [source, target]
      properties:
        source: *text
        target: *text
        writable: *switch

    AutoResume:
      type: object
      required: [enabled]
      properties:
        enabled: *switch

    Lifetime:
      type: object
      properties:
        timeout: *count

    ConnectRequest:
      type: object
      properties:
        timeout: *count
        memory: *switch
        cpuCount: *count
        memoryMB: *count

    RefreshRequest:
      type: object
      properties:
        duration: *count

    Retention:
      type: object
      required: [pausedRetentionSeconds]
      properties:
        pausedRetentionSeconds: {<<: *count, nullable: true, description: Null keeps it for ever}

    PauseRequest:
      type: object
      properties:
        memory: *switch
        requireHealthyGuest: &newerSwitch {<<: *switch, x-origin: E2B's Python SDK 2.68.0}

    ForkRequest:
      type: object
      properties:
        timeout: *count
        count: *count

    SnapshotRequest:
      type: object
      properties:
        name: *text
        memory: *newerSwitch

    Sandbox:
      type: object
      required: [sandboxID]
      properties:
        sandboxID: *text
        templateID: *text
        alias: *text
        clientID: *text
        envdVersion: *text
        envdAccessToken: &secret {type: string, format: password}
        trafficAccessToken: *secret
        domain: *text
        abxEnvd: &abxEnvd
          type: boolean
          description: abx's own gateway sets this where it serves envd itself, so that its client may use protobuf
          x-origin: abx

    ListedSandbox:
      type: object
      required: [sandboxID]
      properties: &listed
        sandboxID: *text
        templateID: *text
        alias: *text
        clientID: *text
        startedAt: &time {type: string, format: date-time}
        endAt: *time
        state: {type: string, format: SandboxState}
        cpuCount: &amount {type: number, format: double}
        memoryMB: *count
        diskSizeMB: *count
        envdVersion: *text
        metadata: *pairs
        volumeMounts: *mounts
        pausedRetentionSeconds: *newerCount
        expiresAt: {<<: *time, description: When a paused sandbox is deleted, x-origin: E2B's Python SDK 2.68.0}

    SandboxDetail:
      type: object
      required: [sandboxID]
      properties:
        <<: *listed
        envdAccessToken: *secret
        allowInternetAccess: *switch
        domain: *text
        abxEnvd: *abxEnvd
        abxMachine: *machine
        network: {$ref: '#/components/schemas/Network'}
        lifecycle: {$ref: '#/components/schemas/Lifecycle'}
        pauseMode: {<<: *text, description: '`full` or `filesystem`', x-origin: E2B's Python SDK 2.68.0}

    NetworkUpdate:
      type: object
      description: The rules for outgoing traffic, which can change while a sandbox runs
      properties: &outgoing
        allowOut: &texts {type: array, items: {type: string}}
        denyOut: *texts
        rules: {type: object}
        dnsServers: {<<: *texts, x-origin: SandboxNetworkConfig in E2B's Python SDK 2.68.0}
        abxAllowOut:
          <<: *texts
          description: More allow rules, of the kinds that E2B refuses in allowOut. These have a port, or name a host while the network is open
          x-origin: abx
        abxHostPorts:
          type: array
          items: *count
          description: Ports of the sandbox's loopback that lead to the host's. Only abx's own command line may ask for them
          x-origin: abx
        egressProxy: {$ref: '#/components/schemas/EgressProxy'}

    Network:
      type: object
      properties:
        <<: *outgoing
        allowPublicTraffic: *switch
        exposeLocalhostPorts: *newerSwitch
        maskRequestHost: *text
        httpsPorts:
          type: array
          items: *count
          x-origin: SandboxNetworkConfig in the e2b JavaScript client 2.50.0

    NetworkEvent:
      type: object
      required: [timestamp, outcome, host]
      properties:
        timestamp: *time
        outcome: {type: string, format: NetworkOutcome}
        host: *text
        port: {<<: *count, description: Absent for a DNS query}
        reason: *text
        rule: {<<: *text, description: The allow rule that would let a refused connection through}

    NewSecret:
      type: object
      required: [name, value]
      properties:
        name: *text
        value: *secret
        metadata: *pairs
        randomizedPlaceholder: &randomized {<<: *switch, x-origin: E2B's Python SDK 2.68.0}

    SecretUpdate:
      type: object
      required: [value]
      properties:
        value: *secret
        metadata: *pairs

    StoredSecret:
      type: object
      required: [name]
      properties:
        secretID: *text
        name: *text
        currentVersion: *count
        metadata: *pairs
        createdAt: *time
        updatedAt: *time
        randomizedPlaceholder: *randomized

    EgressProxy:
      type: object
      properties:
        address: *text
        username: *text
        password: *secret
        tls: {type: object, x-origin: E2B's Python SDK 2.68.0}

    Lifecycle:
      type: object
      properties:
        onTimeout: *text
        autoResume: *switch

    NewVolume:
      type: object
      required: [name]
      properties:
        name: *text

    Volume:
      type: object
      required: [volumeID, name]
      properties:
        volumeID: *text
        name: *text
        token: {<<: *secret, x-origin: "E2B's VolumeAndToken, which a list leaves out"}

    VolumeMount:
      type: object
      properties:
        name: *text
        path: *text

    ForkResult:
      type: object
      properties:
        sandbox: {$ref: '#/components/schemas/Sandbox'}
        error: {$ref: '#/components/schemas/Refusal'}

    Refusal:
      type: object
      properties:
        code: *count
        message: *text

    Logs:
      type: object
      properties:
        logs: {type: array, items: {$ref: '#/components/schemas/LogLine'}}

    LogLine:
      type: object
      properties:
        timestamp: *time
        line: *text

    SandboxLogEntries:
      type: object
      properties:
        logs: {type: array, items: {$ref: '#/components/schemas/SandboxLogEntry'}}

    SandboxLogEntry:
      type: object
      properties:
        timestamp: *time
        level: *text
        message: *text
        fields: *pairs

    LatestMetrics:
      type: object
      properties:
        sandboxes: {type: object, additionalProperties: {$ref: '#/components/schemas/Metric'}}

    TeamMetric:
      type: object
      properties:
        timestampUnix: *count
        concurrentSandboxes: *count
        sandboxStartRate: *amount

    TeamPeak:
      type: object
      properties:
        timestampUnix: *count
        value: *amount

    Metric:
      type: object
      properties:
        timestamp: *time
        timestampUnix: *count
        cpuCount: *amount
        cpuUsedPct: *amount
        memUsed: *count
        memTotal: *count
        memCache: *count
        diskUsed: *count
        diskTotal: *count

    Snapshot:
      type: object
      required: [snapshotID]
      properties:
        snapshotID: *text
        names: *texts

    TemplateAccess:
      type: object
      properties:
        public: *switch

    TemplateNames:
      type: object
      properties:
        names: *texts

    BuildRequest:
      type: object
      properties:
        name: *text
        alias: {<<: *text, description: The former spelling of `name`}
        tags: *texts
        cpuCount: *count
        memoryMB: *count
        maxCpuCount: &resizable {<<: *count, x-origin: E2B's Python SDK 2.68.0}
        maxMemoryMB: *resizable
        minFreeDiskMb: {<<: *count, x-origin: requestBuild in the e2b JavaScript client 2.50.0}

    Build:
      type: object
      required: [templateID, buildID]
      properties:
        templateID: *text
        buildID: *text

    UploadLink:
      type: object
      properties:
        present: *switch
        url: *secret
        headers: {<<: *pairs, x-origin: uploadFile in the e2b JavaScript client 2.50.0}

    Recipe:
      type: object
      properties:
        fromImage: *text
        fromImageRegistry: {$ref: '#/components/schemas/RegistryLogin'}
        fromTemplate: *text
        abxImage: {$ref: '#/components/schemas/ImageSettings', x-origin: abx}
        startCmd: *text
        readyCmd: *text
        force: *switch
        steps: {type: array, items: {$ref: '#/components/schemas/Step'}}

    RegistryLogin:
      type: object
      required: [type]
      properties:
        type: {type: string, description: 'registry, gcp or aws'}
        username: *text
        password: *secret
        serviceAccountJson: *secret

    ImageSettings:
      type: object
      description: Has abx's gateway follow Docker's rules in the steps, and gives what they cannot express
      x-origin: abx
      properties:
        entrypoint: *texts
        cmd: *texts
        ports: {type: array, items: {type: integer, format: uint16}}
        noInternet: *switch

    Step:
      type: object
      required: [type, args]
      properties:
        type: *text
        args: *texts
        force: *switch
        filesHash: *text

    BuildStatus:
      type: object
      properties:
        templateID: *text
        buildID: *text
        status: *text
        reason: {$ref: '#/components/schemas/BuildMessage'}
        error: {type: string, x-origin: Alibaba Cloud's legacy template builds}
        logEntries: {type: array, items: {$ref: '#/components/schemas/BuildLogEntry'}}

    BuildMessage:
      type: object
      properties:
        message: *text
        step: *text

    BuildLogs:
      type: object
      properties:
        logs: {type: array, items: {$ref: '#/components/schemas/BuildLogEntry'}}

    ListedBuild:
      type: object
      required: [buildID]
      properties:
        buildID: *text
        status: *text
        tags: *texts
        createdAt: *time
        updatedAt: *time
        finishedAt: *time
        cpuCount: *count
        memoryMB: *count
        diskSizeMB: *count
        envdVersion: *text

    TemplateAlias:
      type: object
      required: [templateID]
      properties:
        templateID: *text
        public: *switch

    NewTags:
      type: object
      required: [target, tags]
      properties:
        target: *text
        tags: *texts

    AssignedTags:
      type: object
      properties:
        tags: *texts
        buildID: *text

    RemovedTags:
      type: object
      required: [name, tags]
      properties:
        name: *text
        tags: *texts

    TemplateTag:
      type: object
      required: [tag, buildID]
      properties:
        tag: *text
        buildID: *text
        createdAt: *time

    TagCheck:
      type: object
      required: [exists]
      properties:
        exists: *switch
        normalizedTag: *text

    TagCount:
      type: object
      required: [total]
      properties:
        total: *count

    TagHistory:
      type: object
      properties:
        data: {type: array, items: {$ref: '#/components/schemas/TagAssignment'}}

    TagAssignment:
      type: object
      required: [buildId]
      properties:
        buildId: *text
        assignedAt: *time
        buildCreatedAt: *time

    BuildLogEntry:
      type: object
      properties:
        timestamp: *time
        level: *text
        message: *text
        step: *text
