# exec, and the terminal.
shared:
  - &one [{run: abx create -d, creates: S}]
  - &coded [error-codes, {like: '^\[E\d{4}\] .+\n  Suggestion: .+\n$'}]
  - &usage [error-codes, {like: '^\[E0001\] .+\n  Suggestion: .+\n$'}]
  - &s {setup: *one}
cases:
  - {<<: *s, id: exec, run: $CLI sandbox exec $S echo hi}
  - {<<: *s, id: exec-one-word-is-a-line, run: "$CLI sandbox ex $S 'echo $HOME | tr a-z A-Z; echo err >&2'"}
  - {<<: *s, id: exec-words-are-quoted, run: "$CLI sandbox exec $S printf '[%s]' 'a b' '' '$HOME' '*' \"it's\""}
  - {<<: *s, id: exec-plain-words-stay-bare, run: '$CLI sandbox exec $S FOO=1 printenv FOO'}
  - {<<: *s, id: exec-safe-punctuation, run: '$CLI sandbox exec $S echo a_@%+=:,./-b'}
  - {<<: *s, id: exec-unicode, run: $CLI sandbox exec $S echo 你好}
  - {<<: *s, id: exec-flags-after-the-id, run: $CLI sandbox exec $S echo -b --cwd x --provider y --json --help}
  - {<<: *s, id: exec-leading-dashes, run: $CLI sandbox exec $S -- echo -- x}
  - {<<: *s, id: exec-dashes-before-the-id, run: $CLI sandbox exec -- $S echo x}
  - {<<: *s, id: exec-only-dashes, run: $CLI sandbox exec $S --, differs: {stderr: *usage}}
  - {<<: *s, id: exec-no-command, run: $CLI sandbox exec $S, differs: {stderr: *usage}}
  - {<<: *s, id: exec-cwd, run: $CLI sandbox exec -c /tmp $S pwd}
  - {<<: *s, id: exec-missing-cwd, run: $CLI sandbox exec --cwd /absent $S pwd, differs: {stderr: *coded}}
  - {<<: *s, id: exec-user, run: "$CLI sandbox exec --user root $S 'echo $HOME'"}
  - {<<: *s, id: exec-unknown-user, run: $CLI sandbox exec -u absent $S true, differs: {stderr: *coded}}
  - {<<: *s, id: exec-env, run: "$CLI sandbox exec -e A=1 --env B=x=y -e A=2 -e C= $S 'echo $A $B [$C]'"}
  - id: exec-env-without-a-value
    <<: *s
    run: $CLI sandbox exec -e NAME $S true
    differs: {requests: [defect 17, ''], stderr: *usage, status: [defect 17, '1']}
  - {<<: *s, id: exec-status, run: "$CLI sandbox exec $S 'echo out; exit 7'", differs: {stderr: [defect 19, '']}}
  - {<<: *s, id: exec-missing-program, run: $CLI sandbox exec $S absent, differs: {stderr: [defect 19, {like: '^[^\n]*not found\n$'}]}}
  - {<<: *s, id: exec-death-by-signal, run: "$CLI sandbox exec $S 'kill $$'", differs: {stderr: [defect 19, ''], status: [defect 6, '143']}}
  - {<<: *s, id: exec-binary-output, run: $CLI sandbox exec $S printf '\377' | od -An -tx1, differs: {stdout: [defect 2, " ff\n"]}}
  - {<<: *s, id: exec-stdin-pipe, run: echo hello | $CLI sandbox exec $S cat}
  - {<<: *s, id: exec-stdin-empty, run: true | $CLI sandbox exec $S wc -c}
  - {<<: *s, id: exec-stdin-large-file, run: seq 60000 > f; $CLI sandbox exec $S sha256sum < f}
  - {<<: *s, id: exec-stdin-binary, run: printf '\377\0\1' | $CLI sandbox exec $S od -An -tx1}
  - {<<: *s, id: exec-old-envd, run: $CLI sandbox exec $S cat <<< dropped, faults: [{request: /connect, do: {patch: {envdVersion: 0.5.1}}}]}
  - {<<: *s, id: exec-envd-without-a-default-user, run: $CLI sandbox exec $S whoami, faults: [{request: /connect, do: {patch: {envdVersion: 0.3.9}}}]}
  - {<<: *s, id: exec-background, run: $CLI sandbox exec -b $S sleep 5}
  - {<<: *s, id: exec-background-with-stdin, run: "echo x | $CLI sandbox exec --background $S 'cat; sleep 5'"}
  - {<<: *s, id: exec-clustered-options, run: $CLI sandbox exec -bc/tmp $S true}
  - {id: exec-wakes-a-paused-sandbox, setup: [{run: abx create -d, creates: S}, {run: abx sandbox pause $S}], run: $CLI sandbox exec $S echo hi}
  - {id: exec-unknown, run: $CLI sandbox exec sbx-absent true, differs: {stderr: &not_found [defect 19, {has: ["Sandbox sbx-absent wasn't found"]}]}}
  - id: exec-interrupted
    <<: *s
    run: $CLI sandbox exec $S 'echo up; sleep 9' > out & until [ -s out ]; do sleep 0.1; done; sleep 0.5; kill $!; wait $!; s=$?; rm out; exit $s
    differs: {requests: [defect 7, {has: ['"TERM"'], lacks: [SIGKILL]}], stderr: [defect 19, ''], status: [defect 6, '143']}

  - {<<: *s, id: connect, run: $CLI sandbox connect $S, terminal: [{see: '$ ', type: "exit\r"}]}
  - id: connect-options
    <<: *s
    run: $CLI sandbox cn -u root -c /tmp -e A=1 -e TERM=vt100 $S
    terminal: [{see: /tmp, type: "echo said:$HOME $PWD $A $TERM; exit\r"}]
  - id: connect-resize
    <<: *s
    run: $CLI sandbox connect $S
    terminal: [{see: '$ ', beside: sleep 0.5}, {resize: [100, 30], beside: sleep 1}, {type: "echo said:$(stty size); exit\r"}]
  - {<<: *s, id: connect-status-130, run: $CLI sandbox connect $S, terminal: [{see: '$ ', type: "exit 130\r"}]}
  - {<<: *s, id: connect-shell-killed, run: $CLI sandbox connect $S, terminal: [{see: '$ ', type: "kill -9 $$\r"}]}
  - id: connect-other-status
    <<: *s
    run: $CLI sandbox connect $S
    terminal: [{see: '$ ', type: "exit 9\r"}]
    differs: {stdout: [defect 15, {has: [Closing terminal]}], status: [defect 15, '9']}
  - {id: connect-unknown, run: $CLI sandbox connect sbx-absent, terminal: []}
  - {id: create-terminal, run: $CLI sandbox create, terminal: [{see: '$ ', type: "exit\r"}]}
  - id: create-terminal-kept-alive
    run: $CLI sandbox create base --timeout 45 -c /tmp -e A=1
    terminal: [{see: '$ ', type: "sleep 6; echo said:$A $PWD; exit\r"}]
