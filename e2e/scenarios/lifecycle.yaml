# The life of a sandbox, the same on every provider.
shared:
  - &own_account [local-user, alibaba]
defaults: {on: [local-user, alibaba, cloud], sandbox: true}
scenarios:
  - id: main-job
    sandbox: false
    steps:
      - {run: abx create --detach, creates: S, stdout: {like: '^[a-z0-9-]+\n$'}}
      - run: printf '#!/bin/sh\necho $((6 * 7)) > result.txt\n' > job.sh; chmod +x job.sh; abx upload $S job.sh job.sh
        stdout: "Uploaded job.sh -> job.sh\n"
      - {run: abx exec $S ./job.sh, stdout: ''}
      - {run: abx download $S result.txt out.txt && cat out.txt, stdout: "Downloaded result.txt -> out.txt\n42\n"}
      - {run: abx list, within: 20, stdout: {has: [SANDBOX ID, '${S}', Running]}}
      - {run: abx kill $S, stdout: "Sandbox ${S} has been killed\n"}
      - {run: abx list, within: 20, stdout: {lacks: ['${S}']}}
  - id: once
    sandbox: false
    steps:
      - {run: abx once -- sh -c 'echo hi; exit 7', status: 7, stdout: "hi\n"}
      - {run: echo in | abx once -t base -e A=1 --cwd /tmp 'cat; echo $A $PWD', stdout: "in\n1 /tmp\n"}
      - {run: CI=true abx once echo --json, stdout: "--json\n"}
      - {run: abx --json once sh -c 'exit 3', status: 3, json: {exit_code: 3, ...: }}
  - id: once-cleans-up-after-a-signal
    on: *own_account
    sandbox: false
    steps:
      - run: |
          for signal in INT TERM; do
            abx once 'echo up; sleep 100' > out & until [ -s out ]; do sleep 0.05; done; rm out
            kill -$signal $!; wait $!; echo $?
          done
        stdout: "143\n143\n"
      - {run: abx list, stdout: "No sandboxes found\n"}
  - id: create-json
    sandbox: false
    steps:
      - {run: abx --json create -d > made; cat made, json: {sandboxId: <string>, templateId: <string>, envdVersion: <string>}}
      - {run: "grep sandboxId made | cut -d'\"' -f4", creates: S}
  - id: create-with-env-and-upload
    sandbox: false
    steps:
      - {run: abx create -d -e 'GREETING=a b=c', creates: S}
      - {run: echo data > f; abx upload $S f /tmp/f >/dev/null; abx exec $S 'echo "$GREETING"; cat /tmp/f', stdout: "a b=c\ndata\n"}
  - id: defect-17-no-option-is-dropped-silently
    sandbox: false
    steps:
      - {run: abx create -d -u root, creates: S, stderr: {has: [--user and --cwd]}}
      - {run: abx exec -e NAME $S true, status: 1, stderr: {has: [KEY=VALUE]}}
  - id: create-missing-template
    sandbox: false
    steps: [{run: abx create no-such-template -d, status: 1, stdout: '', stderr: {has: ["[E2001] Template no-such-template wasn't found"]}}]
  - {id: create-missing-template-json, sandbox: false, steps: [{run: abx --json create no-such-template -d, status: 4, json: {code: E2001, ...: }}]}
  - {id: list-contains-sandbox, steps: [{run: abx sbx ls -f json, within: 20, stdout: {has: ['"sandboxId": "${S}"']}}]}
  - id: list-text
    on: *own_account
    steps:
      - {run: abx list, stdout: {like: '^SANDBOX ID +TEMPLATE ID +ALIAS +STARTED AT +END AT +STATE +VCPUS +RAM MIB +ENVD VERSION +METADATA\n${S} +base .* [AP]M +Running .*\{\}\n$'}}
      - {run: diff <(CI=true ABX_LANG=zh abx list) <(abx list)}
      - {run: abx list -q, stdout: {like: "^${S}\tbase\t[^\n]*\n$"}}
  - id: list-json-shape
    on: *own_account
    steps:
      - run: abx --json list
        json: [{sandboxId: '${S}', templateId: base, metadata: {}, startedAt: <string>, endAt: <string>, state: running, cpuCount: <number>, memoryMB: <number>, envdVersion: <string>, volumeMounts: []}]
      - {run: abx --json list -m no=match, json: []}
  - {id: list-filter-running, steps: [{run: abx list --state running, within: 20, stdout: {has: ['${S}']}}]}
  - {id: list-status-accepts-valid, steps: [{run: abx list --state paused, stdout: {lacks: ['${S}']}}]}
  - id: defect-21-limits-are-checked-and-told
    on: *own_account
    steps:
      - {run: abx create -d, creates: T}
      - {run: abx list --limit abc, status: 1, stderr: {has: [Invalid integer]}}
      - {run: abx list --limit -1, status: 1, stderr: {has: [at least 0]}}
      - {run: abx list -l 1 -f json, json: [{sandboxId: '${T}', ...: }], stderr: {has: [there are more]}}
      - {run: abx list -h, stdout: {has: [oldest first]}}
  - {id: info-text, steps: [{run: abx info $S, stdout: {has: ["\nSandbox info for ${S}:\nSandbox ID: ${S}\n", 'Template ID: ', 'State: running', 'Envd version: ']}}]}
  - {id: info-json, steps: [{run: abx info $S --format json, json: {sandboxId: '${S}', state: running, ...: }, stdout: {lacks: [Token]}}]}
  - id: info-missing-sandbox
    sandbox: false
    steps: [{run: abx info sbx-absent, status: 1, stdout: '', stderr: {like: "^\\[E2009\\] Sandbox sbx-absent wasn't found\n  Suggestion: [^\n]+\n$"}}]
  - {id: info-missing-sandbox-json, sandbox: false, steps: [{run: abx --json info sbx-absent, status: 4, json: {code: E2009, ...: }}]}
  - {id: exec-missing-sandbox, sandbox: false, steps: [{run: abx exec sbx-absent true, status: 1, stderr: {has: [E2009], lacks: [Paused]}}]}
  - {id: files-missing-sandbox, sandbox: false, steps: [{run: abx sandbox files list sbx-absent, status: 4, stderr: {has: [E2009]}}]}
  - {id: kill-missing-sandbox, sandbox: false, steps: [{run: abx kill sbx-absent, stdout: '', stderr: "Sandbox sbx-absent wasn't found\n"}]}
  - id: kill-twice
    steps:
      - {run: abx --json kill $S, json: [{id: '${S}', status: success, message: <string>}]}
      - {run: abx --json kill $S, within: 20, json: [{id: '${S}', status: skipped, message: <string>, code: E2009}]}
  - id: defect-12-a-bad-filter-kills-nothing
    on: *own_account
    steps:
      - run: for filter in '' project a=1,b a= =1 a=1, a=1,a=2; do abx -q kill --all --metadata "$filter"; echo $?; done
        stdout: "1\n1\n1\n1\n1\n1\n1\n"
        stderr: {like: '^(\[E0001\] Invalid value for --metadata: .*\n){7}$'}
      - {run: abx kill --all --state '', status: 1, stderr: {has: [not one of]}}
      - {run: abx kill --all -m k=x=y, stdout: "No running sandboxes\n"}
      - {run: abx list, stdout: {has: ['${S}']}}
  - id: kill-all-guard
    on: *own_account
    steps: [{run: abx kill --all, stdout: "Sandbox ${S} has been killed\nKilled 1 running sandboxes\n"}]
  - id: timeout
    steps:
      - {run: abx sandbox timeout $S 3600, stdout: "Sandbox ${S} now ends in 3600 s.\n"}
      - {run: abx info $S -f json | grep endAt, save: END}
      - {run: "echo $(( $(date -d $(cut -d'\"' -f4 <<<$END) +%s) - $(date +%s) ))", stdout: {like: '^(35[7-9]\d|360\d)\n$'}}
      - {run: abx exec $S true; abx sandbox resume $S >/dev/null; abx info $S -f json, stdout: {has: ['${END}']}}
  - id: pause-and-resume
    on: [local-root, local-user, docker, alibaba]
    allowlisted: true
    steps:
      - {run: "abx exec -b $S 'while :; do date +%s%N > tick; mv tick now; sleep 0.05; done'", stderr: {like: '^\d+\n$'}}
      - {run: abx sandbox pause $S; abx sandbox ps $S, stdout: "Sandbox ${S} has been paused\nSandbox ${S} is already paused\n"}
      - {run: abx list; abx list -s paused -q | cut -f6, stdout: "No sandboxes found\nPaused\n"}
      - {run: abx sandbox files list $S, status: 1, stderr: {has: [E2010, abx sandbox resume]}}
      - {run: abx --json sandbox resume $S, json: {status: success, message: 'Sandbox ${S} has been resumed'}}
      - {run: "abx exec $S 'a=$(cat now); sleep 0.5; [ $a != $(cat now) ]'", within: 10}
  - id: snapshots-and-forks
    on: [local-root, local-user, docker, alibaba]
    allowlisted: true
    steps:
      - {run: abx exec $S 'mkdir -p d/empty; echo kept > d/f; chmod 751 d/f; ln -s f d/link; echo t > /tmp/t'}
      - {run: abx sandbox snapshot create $S --name ready | cut -d' ' -f3, save: SNAP}
      - {run: abx sandbox snap ls $S -f json, json: [{snapshotId: '${SNAP}', names: [<string>]}]}
      - {run: abx exec $S 'echo later > d/f'; abx create -d $SNAP, creates: T}
      - {run: abx exec $T 'cat d/link /tmp/t; stat -c "%a %U" d/f; rmdir d/empty', stdout: "kept\nt\n751 user\n"}
      - {run: abx sandbox fork $S -n 2 --timeout 90.5, creates: FORKS, stdout: {like: '^(\S+\n){2}$'}}
      - {run: for id in $FORKS; do abx exec $id 'cat d/f; echo mine > d/f'; done; abx exec $S cat d/f, stdout: "later\nlater\nlater\n"}
      - {run: abx sandbox snapshot delete $SNAP absent, stdout: "Snapshot ${SNAP} has been deleted\n", stderr: "Snapshot absent wasn't found\n"}
      - {run: abx sandbox snapshot list; abx --json sandbox snapshot list, stdout: "No snapshots found\n[]\n"}
      - {run: abx sandbox fork sbx-absent, status: 1, stderr: {has: ["Sandbox sbx-absent wasn't found"]}}
      - {run: abx sandbox fork $S --count 101, status: 1, stderr: {has: [at most 100]}}
  - id: allowlist-refusals-are-explained
    on: [alibaba]
    steps:
      - {run: abx sandbox pause $S; abx sandbox pause $S, status: 1, stderr: {like: '^(\[E8004\] .*not enabled for this function\n  Suggestion: .*allowlist.*\n){2}$'}}
      - {run: abx sandbox snapshot create $S, status: 1, stderr: {has: [E8004, generation 2]}}
      - {run: abx create -d --lifecycle.ontimeout pause, status: 1, stderr: {has: [E8004, allowlist]}}
  - id: logs-and-metrics
    on: *own_account
    steps:
      - {run: abx --json sandbox logs $S --level error, json: []}
      - run: abx --json sandbox metrics $S
        json: [{timestamp: <string>, cpuUsedPct: <number>, cpuCount: <number>, memUsed: <number>, memTotal: <number>, memCache: <number>, diskUsed: <number>, diskTotal: <number>}]
      # A heading is printed before the first request, so the followers get a moment to make theirs.
      - run: abx sandbox metrics -f $S > m & abx sandbox logs -f $S > l & abx --json sandbox metrics -f $S > j & until [ -s m -a -s l -a -s j ]; do sleep 0.05; done; sleep 2; abx kill $S >/dev/null; wait; tail -qn1 m l; head -n1 j
        stdout: {like: '^Stopped printing metrics — sandbox is closed\nStopped printing logs — sandbox is closed\n\{"timestamp":.*\}\n$'}
