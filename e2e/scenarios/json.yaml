# What commands print under --json, for those whose other scenarios look at text.
shared:
  - &done {status: success, message: <string>}
  # `abx` runs below the script that records its output.
  - &servers
    run: |
      cat > ~/briefly <<'END'
      rm -f ~/printed; "$@" > ~/printed 2>/dev/null & until [ -s ~/printed ]; do kill -0 $! || exit; sleep 0.05; done
      kill $(pgrep -P $! -x abx); wait; cat ~/printed
      END
defaults: {on: [served]}
scenarios:
  - id: json-of-settings
    on: [offline]
    steps:
      - {run: abx --json config set region cn-beijing, json: {status: success, message: Set region = cn-beijing}}
      - {run: abx --json config init --yes, json: {saved: [], commands: [<string>, <string>, abx config set region cn-beijing], ...: 0}}
  - id: json-of-a-sandboxs-life
    sandbox: true
    steps:
      - {run: abx --json info $S, json: {sandboxId: '${S}', state: running, ...: 0}}
      - {run: abx --json url $S 8000, json: {url: <string>}}
      - {run: abx --json sandbox timeout $S 100, json: *done}
      - {run: abx --json sandbox snapshot create $S -n of-$S, json: {snapshotId: <string>, names: ['of-${S}']}}
      - {run: abx --json sandbox snapshot delete of-$S, json: [{id: 'of-${S}', <<: *done}]}
      - {run: abx --json sandbox pause $S, json: *done}
  - id: json-of-files-and-processes
    sandbox: true
    steps:
      - {run: abx exec $S touch a; abx --json sandbox files mv $S -s a -d b, json: {status: success, message: 'Moved: a -> b'}}
      - {run: abx --json sandbox files rm $S -p b -y, json: {status: success, message: 'Deleted: b'}}
      - {run: abx exec -b $S sleep 100 2>&1 | tr -dc 0-9, save: PID}
      - {run: abx --json sandbox process signal $S $PID, json: {status: success, message: 'Signal 15 sent to process ${PID}.'}}
  - id: json-of-a-job
    sandbox: true
    steps:
      - {run: abx --json job start $S sleep 100 | grep jobId | cut -d '"' -f 4, save: J}
      - {run: abx --json job list $S, json: [{jobId: '${J}', state: running, startedAt: <string>, command: sleep 100}]}
      - {run: abx --json job stop $S $J, json: &ended {jobId: '${J}', state: exited, exitCode: 143, ...: 0}}
      - {run: abx --json job wait $S $J, status: 143, json: *ended}
  - id: json-of-servers
    on: [local-user]
    sandbox: true
    steps:
      - *servers
      - {run: . ~/briefly abx --json forward $S 0:8000, json: {address: <string>, localPort: <number>, remotePort: 8000}}
      - {run: . ~/briefly abx --json serve --port 0, json: {url: <string>, api_key: <string>}}
      - {run: abx -q --json mcp install --target cursor, json: *done}
      - {run: abx -q --json mcp start --background --port 0, json: {pid: <number>, mode: http, provider: local, ...: 0}}
      - {run: abx --json mcp stop, json: *done}
  - id: json-of-standard-templates
    steps:
      - {run: abx --json template list, json: [{templateID: base, ...: 0}]}
      - {run: echo FROM a > e2b.Dockerfile; abx -q --json template create demo, json: {name: demo, templateId: <string>, buildId: <string>}}
      - {run: abx --json template publish t1 -y, json: *done}
      - {run: abx --json template unpublish t1 -y, json: *done}
      - {run: abx -q --json template migrate -l python-sync -n demo, json: {name: demo, directory: ., files: [template.py, build_dev.py, build_prod.py]}}
