# Spellings that the first abx had. Each is refused, and what took its place works.
defaults: {on: [local-user, alibaba, cloud], sandbox: true}
scenarios:
  - id: config-reset-shortcuts
    on: [offline]
    sandbox: false
    steps:
      - {run: abx config reset, status: 2, stderr: {has: ["No such command 'reset'"]}}
      - {run: abx config set region cn-beijing; abx config delete region; abx config get region, stdout: {like: '\ncn-hangzhou\n$'}}
  - id: config-shortcut-expansion
    on: [offline]
    sandbox: false
    steps:
      - {run: abx config set shortcuts.ps 'sandbox list', status: 2, stderr: {has: [Unknown config key]}}
      - {run: 'for verb in create list info kill exec connect upload download; do diff <(abx schema $verb) <(abx schema sandbox $verb) || exit; done'}
  - id: process-start-exit-code
    steps:
      - {run: abx sandbox process start $S 'exit 7', status: 2, stderr: {has: ["No such command 'start'"]}}
      - {run: abx exec $S 'exit 7', status: 7}
  - id: process-start-json
    steps:
      - {run: abx --json sandbox process start $S true, status: 2, json: {code: E0001, ...: }}
      - {run: abx --json exec --background $S sleep 30, json: {pid: <number>}}
  - id: shell-stream
    steps:
      - {run: abx sandbox shell-stream $S true, status: 1, stderr: {has: ["No such command 'shell-stream'"]}}
      # The first line must arrive while the command still waits for the file.
      - run: abx exec $S 'echo first; until [ -e go ]; do sleep 0.1; done; echo second' | { read -r line; echo $line; abx exec $S touch go </dev/null; cat; }
        stdout: "first\nsecond\n"
  - id: kill-needs-confirmation
    steps: [{run: abx kill $S, stdout: "Sandbox ${S} has been killed\n"}]
  - id: kill-yes-json
    on: [alibaba, cloud]
    steps:
      - {run: abx --json kill --yes $S, status: 2, json: {code: E0001, ...: }}
      - {run: abx --json kill $S, json: [{id: '${S}', status: success, message: <string>}]}
