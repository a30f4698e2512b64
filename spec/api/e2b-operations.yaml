# Every operation of E2B's platform API that takes an API key, by area. `tests/operations.rs` makes
# docs/e2b-api.md of this list. It finds the commands that are bound to each route in `spec/commands/`, and
# asks a running `abx serve` whether the route is served.
#
#   does      what the operation is for
#   in_rust   commands that call it from an operation or a handler, where the spec does not show that
#   prefer    the route that abx's commands use for the same job
#   sdk_only  the newest SDKs have it, and the OpenAPI document of August 2026 does not

Sandboxes:
  POST /sandboxes: {does: Create, in_rust: [sandbox create, up, once]}
  POST /v2/sandboxes: {does: Create, prefer: POST /sandboxes, sdk_only: true}
  GET /sandboxes: {does: List those that run, prefer: GET /v2/sandboxes}
  GET /v2/sandboxes: {does: List, in_rust: [status]}
  GET /sandboxes/{sandboxID}: {does: Describe}
  DELETE /sandboxes/{sandboxID}: {does: Kill}
  POST /sandboxes/{sandboxID}/connect: {does: Connect or resume, in_rust: [sandbox connect, sandbox exec]}
  POST /v2/sandboxes/{sandboxID}/connect: {does: 'Connect, resume or reboot', sdk_only: true}
  POST /sandboxes/{sandboxID}/resume: {does: Resume, prefer: 'POST /sandboxes/{sandboxID}/connect'}
  POST /sandboxes/{sandboxID}/pause: {does: Pause}
  PUT /sandboxes/{sandboxID}/paused-retention: {does: Limit the time paused, sdk_only: true}
  POST /sandboxes/{sandboxID}/timeout: {does: Set the deadline}
  POST /sandboxes/{sandboxID}/refreshes: {does: Put off the deadline}
  POST /sandboxes/{sandboxID}/fork: {does: Fork, in_rust: [sandbox fork]}
  PUT /sandboxes/{sandboxID}/network: {does: Replace network rules, in_rust: [network allow, network deny, network close]}
  POST /sandboxes/{sandboxID}/snapshots: {does: Take a snapshot}
  GET /snapshots: {does: List snapshots}

Logs and metrics:
  GET /sandboxes/{sandboxID}/logs: {does: Log lines}
  GET /v2/sandboxes/{sandboxID}/logs: {does: Search the log}
  GET /sandboxes/{sandboxID}/metrics: {does: Samples of one sandbox}
  GET /sandboxes/metrics: {does: Latest samples of several}
  GET /unstable/sandboxes/{sandboxID}/record: {does: The record of a sandbox, sdk_only: true}
  GET /teams/{teamID}/metrics: {does: A team's sandboxes over time}
  GET /teams/{teamID}/metrics/max: {does: A team's peak}

Templates:
  GET /templates: {does: List}
  GET /v2/templates: {does: List by page}
  GET /default-templates: {does: List the service's own, sdk_only: true}
  GET /templates/{templateID}: {does: 'Describe, with builds'}
  GET /v2/templates/{templateID}: {does: Describe, sdk_only: true}
  GET /templates/aliases/{alias}: {does: Look up a name}
  DELETE /templates/{templateID}: {does: Delete, in_rust: [template delete]}
  PATCH /templates/{templateID}: {does: Publish, prefer: 'PATCH /v2/templates/{templateID}'}
  PATCH /v2/templates/{templateID}: {does: Publish, in_rust: [template publish, template unpublish]}

Template builds:
  POST /v2/templates: {does: Ask for a build, prefer: POST /v3/templates}
  POST /v3/templates: {does: Ask for a build, in_rust: [template create]}
  GET /templates/{templateID}/files/{hash}: {does: Where to upload a step's files, in_rust: [template create]}
  POST /v2/templates/{templateID}/builds/{buildID}: {does: Start, in_rust: [template create]}
  GET /templates/{templateID}/builds/{buildID}/status: {does: Status, in_rust: [template create]}
  GET /templates/{templateID}/builds/{buildID}/logs: {does: Log}
  GET /templates/{templateID}/builds: {does: List, sdk_only: true}

Template tags:
  POST /templates/tags: {does: Assign}
  DELETE /templates/tags: {does: Remove}
  GET /templates/{templateID}/tags: {does: List}
  GET /templates/{templateID}/tags/count: {does: Count, sdk_only: true}
  GET /templates/{templateID}/tags/exists: {does: Check one, sdk_only: true}
  GET /templates/{templateID}/tags/groups: {does: List with their builds, sdk_only: true}
  GET /templates/{templateID}/tags/{tag}/assignments: {does: The builds that one has named, sdk_only: true}

Volumes:
  POST /volumes: {does: Create}
  GET /volumes: {does: List}
  GET /volumes/{volumeID}: {does: Describe}
  DELETE /volumes/{volumeID}: {does: Delete}

Secrets:
  POST /secrets: {does: Store, in_rust: [secret set]}
  GET /secrets: {does: List}
  GET /secrets/{secretID}: {does: Describe}
  POST /secrets/{secretID}: {does: Replace the value, in_rust: [secret set]}
  DELETE /secrets/{secretID}: {does: Delete, in_rust: [secret delete]}
