# `create` and `connect` in a real pseudo-terminal. After each step the harness checks that the
# terminal's modes and screen are as they were.
defaults: {on: [local-user, docker, alibaba], sandbox: true}
scenarios:
  - id: connect-repl
    on: [local-root, local-user, docker, podman, gvisor, alibaba, cloud]
    steps:
      - run: abx connect -c /tmp -e WHO=me $S
        terminal:
          - {see: '$ ', type: "cd /etc; KEPT=yes\r"}
          - {type: "echo \"[$OLDPWD $PWD $KEPT $WHO $TERM $(stty size)]\"\r"}
          - {see: '[/tmp /etc yes me xterm-256color 24 80]', resize: [100, 30]}
          - {type: "until [ \"$(stty size)\" = '30 100' ]; do sleep 0.1; done; echo resi''zed; sleep 100\r"}
          - {see: resized, beside: sleep 0.5, type: "\x03"}
          - {see: ^C, type: "echo sti''ll here; exit 0\r"}
        stdout: {has: ['Terminal connecting to sandbox ${S}', still here, 'Closing terminal connection to sandbox ${S}']}
      - {run: abx info $S, stdout: {has: ['State: running']}}
  - id: a-full-screen-program
    # The docker provider's `base` has no vi.
    on: [local-user, alibaba]
    needs: [/usr/bin/vi]
    steps:
      - run: abx connect $S
        terminal:
          - {see: '$ ', type: "vi note.txt\r"}
          - {see: "~\n~\n~", type: itypED in vi}
          - {see: typED in vi, type: "\e"}
          - {beside: sleep 0.3, type: ":wq\r"}
          - {see: '$ ', type: "exit\r"}
      - {run: abx exec $S cat note.txt, stdout: "typED in vi\n"}
  - id: restored-on-every-way-out
    # The docker provider's `base` has no vi.
    on: [local-user, alibaba]
    needs: [/usr/bin/vi]
    steps:
      - {run: exec abx connect $S, terminal: [{see: '$ ', type: "vi\r"}, {see: "~\n~", beside: kill -TERM $PID}], status: 143}
      - {run: exec abx connect $S, terminal: [{see: '$ ', beside: kill -HUP $PID}], status: 129}
      - {run: abx sandbox process list $S, within: 5, stdout: "No processes found.\n"}
      - {run: abx connect $S, terminal: [{see: '$ ', type: "vi\r"}, {see: "~\n~", beside: abx kill $S}], status: 125, stdout: {has: [E3000]}}
  - id: defect-15-no-terminal-no-sandbox
    steps:
      - {run: abx create, status: 1, stderr: {has: [opens a terminal, --detach]}}
      - {run: abx connect $S, status: 1, stderr: {has: [opens a terminal]}}
      - {run: abx create | cat, terminal: [], stdout: {has: [opens a terminal]}}
      - {run: abx -q list | wc -l, stdout: "1\n"}
      - {run: abx connect $S, terminal: [{see: '$ ', type: "exit 9\r"}], status: 9}
      - {run: abx connect $S, terminal: [{see: '$ ', type: "exit 130\r"}], stdout: {has: [killed by user]}}
      - {run: abx connect $S, terminal: [{see: '$ ', type: "kill -9 $$\r"}]}
      - {run: abx --json connect $S > result, terminal: [{see: '$ ', type: "exit 2\r"}], status: 2}
      - {run: cat result, json: {sandboxId: '${S}', exit_code: 2}}
  - id: create-ends-its-sandbox
    on: [local-root, local-user]
    sandbox: false
    steps:
      - {run: abx create, terminal: [{see: '$ ', type: "exit\r"}], stdout: {has: [Terminal connecting to template base with sandbox ID]}}
      - {run: abx list, within: 5, stdout: "No sandboxes found\n"}
  - id: defect-16-a-failed-keep-alive-is-survived
    on: [served, alibaba]
    sandbox: false
    strays: 1
    steps:
      - run: abx create
        faults: [{request: /timeout, times: 1, do: {status: 500}}]
        terminal: [{see: Could not extend, type: "sleep 6; exit\r"}]
        requests: {like: '(?s)(/timeout \{"timeout":30\}.*){2}/timeout \{"timeout":1\}\n$'}
