# `exec`. A scenario named defect-N shows that abx lacks that defect of the E2B CLI (docs/migration.md).
shared:
  - &own_account [local-user, docker, alibaba]
  - &over_a_network [served, alibaba]
  # Starts `abx exec` in the background and waits until the command has said something.
  - &helpers
    START: 'start() { rm -f out; abx exec $S "$1" > out & until [ -s out ]; do sleep 0.05; done; }; start'
    SURVIVORS: "grep -las 'sleep.12[0-9]' /proc/[0-9]*/cmdline | wc -l"
defaults: {on: [local-user, docker, alibaba, cloud], sandbox: true, env: *helpers}
scenarios:
  - {id: exec-basic, steps: [{run: abx exec $S 'echo out; echo err >&2; echo also > /dev/stdout', stdout: "out\nalso\n", stderr: "err\n"}]}
  - id: exec-exit-code-propagates
    steps:
      - {run: abx exec $S 'exit 7', status: 7}
      - {run: abx exec $S no-such-program, status: 127, stderr: {has: [not found]}}
  - id: exec-json
    steps:
      - run: abx --json exec $S echo hi
        json: {stdout: "hi\n", stderr: '', exit_code: 0, execution_time: <number>, stdout_encoding: utf-8, stderr_encoding: utf-8, truncated: false, reattached: false}
      - {run: abx exec --json $S printf '\377', json: {stdout: /w==, stdout_encoding: base64, ...: }}
      - {run: abx --json exec -b $S true, json: {pid: <number>}}
  - {id: exec-json-nonzero-exit, steps: [{run: abx --json exec $S 'echo no >&2; exit 1', status: 1, json: {stderr: "no\n", exit_code: 1, ...: }}]}
  - id: exec-json-is-capped
    on: *own_account
    steps: [{run: abx --json exec $S 'yes 中文中 | head -c 17000000' | tail -n 5, stdout: {has: ['"truncated": true', '"stdout_encoding": "utf-8"']}}]
  - id: exec-cwd
    steps:
      - {run: abx exec --cwd /tmp --env MODE=test $S sh -c 'printf "$MODE $PWD"; exit 7', status: 7, stdout: test /tmp}
      - {run: abx exec --cwd /absent $S true, status: 1, stderr: {has: [does not exist]}}
      - {run: abx exec -u root $S 'echo $HOME', stdout: "/root\n"}
      - {run: abx exec -u nobody-here $S true, status: 1, stderr: {has: [nobody-here]}}
  - id: exec-quoting
    steps:
      - {run: "abx exec $S printf '[%s]' 'a b' '' '$HOME' '*' \"it's\"", stdout: "[a b][][$HOME][*][it's]"}
      - {run: abx exec $S echo --provider x --json --help -- -v, stdout: "--provider x --json --help -- -v\n"}
      - {run: abx exec $S --json, status: 127, stdout: '', stderr: {has: [go before the sandbox id, '--json: command not found']}}
      - {run: abx exec $S -- FOO=1 sh -c 'echo $FOO', stdout: "1\n"}
  - {id: exec-unicode, steps: [{run: abx exec $S echo 你好 🌍, stdout: "你好 🌍\n"}]}
  - {id: exec-quiet, steps: [{run: abx --quiet exec $S echo hi, stdout: "hi\n"}]}
  - {id: exec-ci-mode, steps: [{run: abx --ci exec $S echo hi, json: {stdout: "hi\n", ...: }}]}
  - {id: exec-ci-env-var, steps: [{run: CI=true abx exec $S echo hi, stdout: "hi\n"}]}
  - id: exec-timeout
    on: *own_account
    steps:
      - {run: abx exec --timeout 1 $S true, status: 1, stderr: {has: [No such option]}}
      - {run: timeout 2 abx exec $S sleep 120, status: 124}
      - {run: abx exec $S "$SURVIVORS", status: 0, stdout: "0\n"}
  - id: stdin-reaches-eof
    on: [local-user, docker, podman, gvisor, alibaba, cloud]
    steps:
      - {run: printf 'a\0b\n0\n' | abx exec $S 'wc -c; wait', stdout: "6\n"}
      - {run: 'true | abx exec $S cat; abx exec $S cat; abx exec $S cat <&-', stdout: ''}
      - {run: '{ echo one; sleep 1; echo two; } | abx exec -b $S "cat > kept"', stderr: {like: '^\d+\n$'}}
      - {run: abx exec $S cat kept, within: 10, stdout: "one\ntwo\n"}

  - id: defect-1-2-3-200-megabytes-pass-unchanged-in-flat-memory
    on: [local-user, docker, alibaba]
    needs: [/usr/bin/time]
    steps:
      - {run: head -c 200000000 /dev/urandom > random.bin}
      - {run: '/usr/bin/time -f %M -o peak abx exec $S cat < random.bin | { sleep 3; cmp - random.bin; }'}
      - {run: "awk '$1 > 80000' peak", stdout: ''}
  - id: defect-1-a-late-reader-gets-everything
    env: {ABX_HTTP_TIMEOUT: '3'}
    on: [local-user, docker, podman, alibaba]
    steps: [{run: "abx exec $S seq 2000000 | { sleep 5; wc -l; }", stdout: "2000000\n"}]
  - id: defect-2-bytes-are-not-decoded
    steps: [{run: abx exec $S printf '\357\273\277\377\0\r\n' | od -An -tx1, stdout: " ef bb bf ff 00 0d 0a\n"}]
  - id: defect-4-an-idle-stdin-does-not-hold-it
    steps:
      - {run: mkfifo idle; timeout 30 abx exec $S echo done <> idle, stdout: "done\n"}
      - {run: timeout 30 abx exec -b $S true <> idle, stderr: {like: '^\d+\n$'}}
  - id: defect-5-a-silent-stream-is-noticed
    on: [served]
    steps:
      - run: ABX_HTTP_TIMEOUT=3 abx exec $S 'echo before; sleep 6; echo after'
        faults: [{request: /Start, do: {silence_after: 2}}]
        status: 125
        stdout: "before\nafter\n"
        stderr: {has: [nothing arrived, may be missing]}
      - {run: ABX_HTTP_TIMEOUT=3 abx exec $S 'sleep 5; echo quiet is fine', stdout: "quiet is fine\n"}
  - id: defect-6-death-by-signal-is-128-plus-n
    steps: [{run: for signal in TERM KILL SEGV; do abx exec $S "kill -$signal \$\$"; echo $?; done, stdout: "143\n137\n139\n"}]
  - id: defect-7-ctrl-c-is-sigterm-then-sigkill-to-the-whole-family
    on: *own_account
    steps:
      - run: |
          eval "$START" "'trap \"echo trapped; exit 3\" TERM; sleep 120 & env -i setsid sleep 121 & (sleep 122 &); echo up; wait'"
          kill -INT $!; wait $!; echo $?; cat out
        stdout: "3\nup\ntrapped\n"
      - {run: abx exec $S "$SURVIVORS", within: 5, stdout: "0\n"}
      - run: |
          eval "$START" "'trap \"\" TERM; sleep 123 & echo up; wait'"
          kill -INT $!; sleep 1.5; kill -0 $! && echo still waiting; kill -INT $!; wait $!; echo $?
        stdout: "still waiting\n137\n"
      - {run: abx exec $S "$SURVIVORS", within: 5, stdout: "0\n"}
      - {run: exec abx exec $S 'echo up; sleep 124', terminal: [{see: up, type: "\x03"}], status: 143}
  - id: defect-8-a-closed-stdout-stops-the-command-quietly
    on: *own_account
    steps:
      - {run: abx exec $S 'sleep 125 & yes' | head -1, status: 141, stdout: "y\n"}
      - {run: 'abx exec $S "$SURVIVORS; grep -lx yes /proc/[0-9]*/comm | wc -l"', within: 5, stdout: "0\n0\n"}
      - {run: abx exec $S echo lost > /dev/full, status: 1, stderr: {has: [No space left]}}
  - id: defect-9-unread-stdin-is-the-commands-right
    on: *own_account
    steps:
      - {run: abx exec $S 'exec <&-; sleep 2; echo later; exit 5' < <(head -c 9000000 /dev/zero), status: 5, stdout: "later\n"}
      - {run: abx exec $S head -c 3 < <(yes), stdout: "y\ny"}
      - {run: head -c 3000000 /dev/zero | ABX_HTTP_TIMEOUT=2 abx exec $S 'sleep 7; wc -c', stdout: "3000000\n"}
  - id: defect-10-stdin-can-be-declined
    steps: [{run: seq 3 | while read -r n; do abx exec $S echo $n < /dev/null; done, stdout: "1\n2\n3\n"}]
  - id: old-envd-gets-the-pinned-warning
    on: *over_a_network
    steps:
      - run: abx exec $S cat <<< dropped
        faults: [{request: /connect, do: {patch: {envdVersion: 0.5.1}}}]
        stdout: ''
        stderr: {like: '^e2b: Warning: Piped stdin is not supported by this sandbox version.\n.*\ne2b: Ignoring piped stdin.\n$'}
  - id: defect-11-a-cut-stream-is-reattached
    on: *over_a_network
    steps:
      - run: abx exec $S 'echo before; sleep 2; echo after; exit 4'
        faults: [{request: /Start, do: {cut_after: 2}}]
        status: 4
        stdout: "before\nafter\n"
        stderr: {like: '^WARNING: Lost the output of pid \d+ .*may be missing'}
      - {run: abx --json exec $S echo hi, faults: [{request: /Start, do: {cut_after: 1}}], status: 125, json: {exit_code: 0, reattached: true, ...: }, stderr: {has: ['"warning"']}}
      - run: abx exec $S sleep 3
        faults: [{request: /Start, do: {cut_after: 1}}, {request: /Connect, do: reset}]
        status: 125
        stderr: {has: [E3000, exit status is unknown]}
  - id: lost-input-never-looks-complete
    on: *over_a_network
    steps:
      - run: head -c 300000 /dev/zero | abx exec $S 'cat > part && touch whole'
        faults: [{request: /SendInput, skip: 1, do: {reply: {status: 500, body: {message: upstream connection closed}}}}]
        status: 1
        stderr: {has: [could not be delivered]}
        requests: {lacks: [CloseStdin]}
      - {run: abx exec $S ls, stdout: "part\n"}
  - id: defect-16-it-keeps-the-sandbox-alive
    on: *own_account
    steps:
      - run: |
          eval "$START" "'echo up; sleep 27; echo survived'"; abx sandbox timeout $S 24 >/dev/null; wait $!; cat out
          echo $(( $(date -d $(abx info $S -f json | grep endAt | cut -d'"' -f4) +%s) - $(date +%s) > 200 ))
        stdout: "up\nsurvived\n1\n"
  - id: defect-19-nothing-is-added-to-stderr
    steps: [{run: abx exec $S 'echo own >&2; exit 3', status: 3, stderr: "own\n"}]
