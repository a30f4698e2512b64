# The standard template commands. proxy/builds.rs plays the build routes.
shared:
  - &rows
    request: GET /templates
    do:
      reply:
        status: 200
        body:
          - {templateID: t1, aliases: [two, one], public: false, cpuCount: 2, memoryMB: 512, diskSizeMB: 1024, envdVersion: 0.6.4, createdAt: '2026-01-02T20:04:05Z', createdBy: {email: owner@example.test}, extra: null}
          - {templateID: t2, aliases: [], public: true, cpuCount: 1, memoryMB: 256, diskSizeMB: 0, envdVersion: 0.5.2, createdAt: '2026-11-12T03:04:05Z', createdBy: null}
  - &deleted {request: DELETE /templates, do: {reply: {status: 204, body: ''}}}
  - &project
    run: |
      mkdir -p src/deep; touch a b c; echo code > src/deep/x.py; ln -sf deep/x.py src/link
      printf 'FROM python:3.12\nENV A=1 B=2\nRUN apt-get update \\\n  && apt-get install -y git\nCOPY a b c /srv/\nCOPY --chown=user src /app\nEXPOSE 80\nCMD serve --port 80\n' > Dockerfile
  - &built {stdout: [own-wording, {has: [INFO  first step, INFO  last step, ✅ Building sandbox template demo finished.]}]}
  - &refused {stdout: [own-wording, {lacks: [finished]}], stderr: [error-codes, {has: ['[E']}]}
  - &old
    run: |
      printf 'FROM python:3.12\nENV A=1\nRUN echo hi\nCOPY a /srv/\n' > e2b.Dockerfile; touch a
      printf 'template_id = "t1"\ntemplate_name = "demo"\ndockerfile = "e2b.Dockerfile"\nstart_cmd = "serve"\ncpu_count = 4\n' > e2b.toml
      rm -f *.old *.ts *.py
cases:
  - {id: template-list, run: $CLI template list, faults: [*rows]}
  - {id: template-list-json, run: $CLI tpl ls --format json --project p1, faults: [*rows]}
  - {id: template-list-empty, run: $CLI template list, faults: [{request: GET /templates, do: {reply: {status: 200, body: []}}}]}
  - {id: template-delete, run: $CLI template delete t1 -y, faults: [*deleted]}
  - {id: template-delete-nothing, run: $CLI template dl}
  - {id: template-delete-unknown, run: $CLI template delete t9 -y, differs: {stdout: [own-wording, ''], stderr: [error-codes, {has: [E2001]}]}}
  - id: template-delete-server-error
    run: $CLI template delete t1 -y
    faults: [{request: DELETE /templates, do: {reply: {status: 500, body: ''}}}]
    differs: {stdout: [defect 14, ''], stderr: [defect 14, {has: ['500']}], status: [defect 14, '1']}
  - {id: template-delete-declined, run: echo n | $CLI template delete t1 | grep -o Canceled}
  - {id: template-publish, run: $CLI template publish t1 -y}
  - {id: template-unpublish, run: $CLI template upb t1 --yes}
  - {id: template-create, setup: [*project], same_setup: true, run: $CLI template create Demo, concurrent: [requests], differs: *built}
  - id: template-create-options
    setup: [*project]
    same_setup: true
    run: $CLI template ct demo -p . -d Dockerfile -c go --ready-cmd true --cpu-count 4 --memory-mb 2048 --min-free-disk-mb 0
    concurrent: [requests]
    differs: *built
  - {id: template-create-whole-context, setup: [*project, {run: "printf 'FROM a\\nCOPY . /app\\nUSER me\\n' > e2b.Dockerfile"}], same_setup: true, run: $CLI template create demo, differs: *built}
  - id: template-create-no-cache
    setup: [{run: echo FROM a > Dockerfile}]
    run: $CLI template create demo --no-cache
    differs: {<<: *built, requests: [defect 17, {has: ['{"force":true,"fromImage":"a"']}]}
  - id: template-create-dockerignore
    setup:
      - run: |
          mkdir -p a/b/cache; touch a/b/cache/x z.log keep.log a/z.log
          printf '**/cache/\n*.log\n!keep.log\n' > .dockerignore; printf 'FROM a\nCOPY . /app\n' > Dockerfile
    run: $CLI template create demo
    differs: {<<: *built, requests: [dockerfile, {has: ['["dockerignore","Dockerfile","a","a/b","a/z.log","keep.log"]']}]}
  - id: template-create-untranslatable
    setup: [{run: "printf 'FROM a\\n\\nSHELL [\"zsh\"]\\n' > Dockerfile"}]
    run: $CLI template create demo
    differs: {requests: [dockerfile, ''], status: [dockerfile, '1'], stdout: [dockerfile, {lacks: [finished]}], stderr: [dockerfile, {has: ['Dockerfile, line 3: SHELL']}]}
  - {id: template-create-odd-memory, setup: [*project], same_setup: true, run: $CLI template create demo --memory-mb 3, differs: *refused}
  - {id: template-create-cmd-alone, setup: [*project], same_setup: true, run: $CLI template create demo -c go, differs: *refused}
  - id: template-create-fails
    setup: [{run: echo FROM a > Dockerfile}]
    run: $CLI template create demo
    faults: [{request: /status, do: {reply: {status: 200, body: {status: error, logs: [], logEntries: [], reason: {message: no such image}}}}}]
    differs: {<<: *refused, stderr: [error-codes, {has: [Template build failed, no such image]}]}
  # What each one's files mean is what the SDK makes of them.
  - id: template-migrate-python
    setup: [*old]
    run: |
      $CLI template migrate -l python-sync >/dev/null; ls; sed -i 's/from agent_sandbox /from e2b /' *.py
      $ABX_E2E_PEERS/venv/bin/python -B build_prod.py >/dev/null
  - id: template-migrate-typescript
    setup: [*old]
    run: |
      $CLI template migrate -l typescript -n other --ready-cmd true >/dev/null; ls; ln -sfn $ABX_E2E_PEERS/node_modules ~/node_modules
      cp template.ts ~/template.mjs; cp a ~; sed "s,'./template','./template.mjs'," build.dev.ts > ~/build.mjs; node ~/build.mjs >/dev/null
