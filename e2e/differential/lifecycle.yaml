# create, info, kill, pause, resume and snapshots.
shared:
  - &one [{run: abx create -d, creates: S}]
  - &coded [error-codes, {like: '^\[E\d{4}\] .+\n  Suggestion: .+\n$'}]
  - &usage [error-codes, {like: '^\[E0001\] .+\n  Suggestion: .+\n$'}]
  - &tagged
    - run: |
        for team in a b; do
          curl -s -H "X-API-Key: $E2B_API_KEY" $SERVER_URL/sandboxes -d "{\"templateID\":\"base\",\"metadata\":{\"team\":\"$team\"}}" | grep -o 'l[0-9a-f]\{20\}'
        done
      creates: S
  - &snapshots
    - {run: abx create -d, creates: S}
    - {run: for name in one two; do abx sandbox snapshot create $S -n $name | cut -d' ' -f3; done, save: SNAPS}
  - &rich
    - request: GET
      do:
        patch:
          alias: 模板
          metadata: {a: '1', b: 'two words'}
          network: {allowOut: [1.1.1.1], denyOut: [0.0.0.0/0], allowPublicTraffic: false, maskRequestHost: h}
          volumeMounts: [{name: v, path: /v}]
cases:
  - {id: create, run: $CLI sandbox create -d}
  - {id: create-alias-and-template, run: $CLI sbx cr base --detach}
  - {id: create-timeout, run: $CLI sandbox create -d --timeout 90}
  - {id: create-timeout-rounds-up, run: $CLI sandbox create -d --timeout=30.2}
  - {id: create-timeout-last-wins, run: $CLI sandbox create -d --timeout 40 --timeout 50}
  - {id: create-timeout-too-short, run: $CLI sandbox create -d --timeout 29.5, differs: {stderr: *usage}}
  - {id: create-timeout-not-a-number, run: $CLI sandbox create -d --timeout soon, differs: {stderr: *usage}}
  - {id: create-pause-on-timeout, run: $CLI sandbox create -d --lifecycle.ontimeout pause}
  - {id: create-kill-on-timeout, run: $CLI sandbox create -d --lifecycle.ontimeout kill}
  - {id: create-auto-resume, run: $CLI sandbox create -d --lifecycle.ontimeout pause --lifecycle.autoresume}
  - {id: create-auto-resume-alone, run: $CLI sandbox create -d --lifecycle.autoresume, differs: {stderr: *usage}}
  - {id: create-unknown-action, run: $CLI sandbox create -d --lifecycle.ontimeout nap, differs: {stderr: *usage}}
  - {id: create-env, run: $CLI sandbox create -d -e A=1, differs: {requests: [defect 17, {has: ['"envVars":{"A":"1"}']}]}}
  - {id: create-user-and-cwd, run: $CLI sandbox create -d -u root -c /tmp, differs: {stderr: [defect 17, {has: [no effect with --detach]}]}}
  - {id: create-config-is-ignored, run: $CLI sandbox create -d --config e2b.toml, differs: {stderr: [own-wording, {has: [--config is deprecated]}]}}
  - {id: spawn, run: $CLI sandbox spawn -d, differs: {stderr: [own-wording, {has: ["'spawn' is deprecated"]}]}}
  - {id: spawn-alias, run: $CLI sandbox sp base -d, differs: {stderr: [own-wording, {has: [deprecated]}]}}
  - {id: create-unknown-template, run: $CLI sandbox create absent -d, differs: {stderr: *coded}}
  - {id: create-has-no-metadata, run: $CLI sandbox create -d --metadata a=1, differs: {stderr: *usage}}
  - {id: create-server-error, run: $CLI sandbox create -d, faults: [{request: POST, do: {status: 500}}], differs: {stderr: *coded}}
  - {id: create-busy, run: $CLI sandbox create -d, faults: [{request: POST, do: {status: 503}}], differs: {stderr: *coded}}
  - id: create-rate-limited
    run: $CLI sandbox create -d
    faults: [{request: POST, times: 1, do: {status: 429}}]
    differs: {requests: [defect 13, {like: '^(POST /sandboxes .*\n){2}$'}], stdout: [defect 13, "<new>\n"], stderr: [defect 13, ''], status: [defect 13, '0']}
  - id: create-without-a-terminal
    run: $CLI sandbox create
    differs: {requests: [defect 15, ''], stdout: [defect 15, ''], stderr: *usage}

  - {id: info, setup: *one, same_setup: true, run: $CLI sandbox info $S}
  - {id: info-json, setup: *one, same_setup: true, run: $CLI sandbox in $S -f json}
  - {id: info-pretty, setup: *one, same_setup: true, run: $CLI sandbox info --format pretty $S}
  - {id: info-paused, setup: &paused [{run: abx create -d --lifecycle.ontimeout pause, creates: S}, {run: abx sandbox pause $S}], same_setup: true, run: $CLI sandbox info $S}
  - {id: info-everything, setup: *one, same_setup: true, run: $CLI sandbox info $S, faults: *rich}
  - {id: info-everything-json, setup: *one, same_setup: true, run: $CLI sandbox info $S -f json, faults: *rich}
  - {id: info-unknown, run: $CLI sandbox info sbx-absent, differs: {stderr: &not_found [error-codes, {has: ["[E2009] Sandbox sbx-absent wasn't found\n"]}]}}
  - {id: info-without-an-id, run: $CLI sandbox info, differs: {stderr: *usage}}
  - {id: info-surplus-word, setup: *one, same_setup: true, run: $CLI sandbox info $S extra, differs: {stderr: [defect 17, {has: [surplus]}]}}
  - {id: info-unknown-format, setup: *one, run: $CLI sandbox info $S -f yaml, differs: {stderr: *usage, requests: [checked-first, '']}}

  - {id: kill, setup: *one, run: $CLI sandbox kill $S}
  - {id: kill-several, setup: &three [{run: for n in 1 2 3; do abx create -d; done, creates: S}], run: $CLI sandbox kl $S}
  - {id: kill-unknown, run: $CLI sandbox kill sbx-absent}
  - {id: kill-known-and-unknown, setup: *one, run: $CLI sandbox kill sbx-absent $S, concurrent: [requests]}
  - {id: kill-all, setup: *three, run: $CLI sandbox kill --all}
  - {id: kill-all-of-none, run: $CLI sandbox kill -a}
  - {id: kill-all-paused, setup: *paused, run: $CLI sandbox kill -a -s paused}
  - {id: kill-all-leaves-paused, setup: *paused, run: $CLI sandbox kill -a}
  - {id: kill-all-by-metadata, setup: *tagged, run: $CLI sandbox kill -a --metadata team=a --state running}
  - {id: kill-filters-need-all, setup: *one, run: $CLI sandbox kill $S -s paused -m a=1, differs: {stderr: [defect 17, {has: [no effect without --all]}]}}
  - {id: kill-nothing-named, run: $CLI sandbox kill, differs: {stderr: *usage}}
  - {id: kill-both-named, run: $CLI sandbox kill -a absent, differs: {stderr: *usage}}
  - {id: kill-has-no-yes, run: $CLI sandbox kill --yes absent, differs: {stderr: *usage}}
  - id: kill-all-with-an-empty-filter
    setup: *one
    run: $CLI sandbox kill -a -m ''
    differs: {requests: [defect 12, ''], stdout: [defect 12, ''], stderr: *usage, status: [defect 12, '1']}
  - id: kill-404-without-a-body
    run: $CLI sandbox kill sbx-absent
    faults: [{request: DELETE, do: {reply: {status: 404, body: {message: gone}}}}]
    differs: {stderr: [defect 14, "Sandbox sbx-absent wasn't found\n"], status: [defect 14, '0']}

  - {id: pause, setup: *one, run: $CLI sandbox pause $S}
  - {id: pause-again, setup: *paused, run: $CLI sandbox ps $S}
  - {id: pause-unknown, run: $CLI sandbox pause sbx-absent, differs: {stderr: *not_found}}
  - {id: resume, setup: *paused, run: $CLI sandbox resume $S}
  - {id: resume-running, setup: *one, run: $CLI sandbox rs $S}
  - {id: resume-unknown, run: $CLI sandbox resume sbx-absent, differs: {stderr: *not_found}}

  - {id: snapshot-create, setup: *one, run: $CLI sandbox snapshot create $S}
  - {id: snapshot-create-named, setup: *one, run: $CLI sandbox snap cr $S -n ready}
  - {id: snapshot-create-unknown, run: $CLI sandbox snapshot create sbx-absent --name x, differs: {stderr: *not_found}}
  - {id: snapshot-list-empty, run: $CLI sandbox snapshot list}
  - {id: snapshot-list-empty-json, run: $CLI sandbox snapshot ls -f json}
  - {id: snapshot-list, setup: *snapshots, same_setup: true, run: $CLI sandbox snapshot list}
  - {id: snapshot-list-json, setup: *snapshots, same_setup: true, run: $CLI sandbox snapshot list --format json}
  - {id: snapshot-list-of-a-sandbox, setup: *snapshots, same_setup: true, run: $CLI sandbox snapshot list $S -n two}
  - {id: snapshot-list-limit, setup: *snapshots, same_setup: true, run: $CLI sandbox snapshot list --limit 1}
  - {id: snapshot-list-all, setup: *snapshots, same_setup: true, run: $CLI sandbox snapshot list -l 0}
  - {id: snapshot-delete, setup: *snapshots, run: $CLI sandbox snapshot delete $SNAPS}
  - {id: snapshot-delete-unknown, run: $CLI sandbox snapshot dl absent}
  - {id: snapshot-delete-fails, run: $CLI sandbox snapshot delete x, faults: [{request: DELETE, do: {status: 500}}], differs: {stderr: *coded}}
  - {id: snapshot-delete-nothing-named, run: $CLI sandbox snapshot delete, differs: {stderr: *usage}}
  - {id: create-from-a-snapshot, setup: *snapshots, same_setup: true, run: $CLI sandbox create one -d}
