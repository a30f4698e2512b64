# `sandbox files`, `process`, `system` and `capabilities`, and named commands.
shared:
  - &own_account [local-user, alibaba]
  - &files {run: abx exec $S 'mkdir -p /tmp/w/sub/deep; printf 12345 > /tmp/w/a.py; touch /tmp/w/sub/b.py /tmp/w/sub/deep/c.py /tmp/w/sub/d.txt'}
  - &sleeper {run: abx exec -b $S sleep 100 2>&1, save: PID}
  - &server
    run: |
      cp -r $ABX_E2E_PEERS/sandbox-server app; cp $E2E/peers/commands.py app/; abx upload $S app app
      abx exec -b -c app $S python3 -m agent_sandbox.server serve --commands commands.py 2>&1
defaults: {on: [local-user, alibaba, cloud], sandbox: true}
scenarios:
  - id: files-list-json
    steps:
      - *files
      - {run: abx --json sandbox files list $S -p /tmp/w, json: [{name: a.py, type: file, size: 5}, {name: sub, type: directory, size: <number>}]}
      - {run: abx sandbox files mkdir $S -p /tmp/e >/dev/null; abx --json sandbox files list $S -p /tmp/e, json: []}
      - {run: abx --json sandbox files list $S -p /absent, status: 4, json: {code: E4001, ...: }}
      - {run: abx --json sandbox files list $S -p /tmp/w/sub/deep -r, json: {path: /tmp/w/sub/deep, entries: [/tmp/w/sub/deep, /tmp/w/sub/deep/c.py]}}
      - {run: abx sandbox files list $S -p /absent -r, status: 4, stderr: {has: [E4001]}}
      - {run: abx sandbox files list $S -p /tmp/w/a.py, status: 1, stderr: {has: [not a directory]}}
  - id: files-list-text
    steps:
      - {run: abx sandbox files mkdir $S -p /tmp/t >/dev/null; abx sandbox files list $S -p /tmp/t, stdout: "Directory /tmp/t is empty.\n"}
      - run: abx exec -c /tmp/t $S touch 中文名字 $'\e[2Jx'; abx sandbox files list $S -p /tmp/t
        stdout: "Name         Type   Size\n\\u001b[2Jx   file   0\n中文名字     file   0\n"
      - {run: abx --lang zh sandbox files list $S -p /tmp/t | head -1, stdout: "名称         类型   大小\n"}
      - {run: abx sandbox files list $S -p /tmp/t --quiet | tail -1, stdout: "中文名字\tfile\t0\n"}
  - id: files-stat-json
    steps:
      - *files
      - {run: abx --json sandbox files stat $S -p /tmp/w/a.py, json: {Name: a.py, Path: /tmp/w/a.py, Type: file, Size: '5'}}
      - {run: abx sandbox files stat $S -p /tmp/w, stdout: {has: ["Name: w\nPath: /tmp/w\nType: directory\n"]}}
  - {id: files-stat-missing, steps: [{run: abx sandbox files stat $S -p /absent, status: 4, stderr: {has: [E4001]}}]}
  - id: files-mkdir
    steps:
      - {run: abx --json sandbox files mkdir $S -p '/tmp/a/b c', json: {status: success, message: 'Directory created: /tmp/a/b c'}}
      - {run: abx sandbox files mkdir $S -p '/tmp/a/b c'; abx exec $S touch '/tmp/a/b c/f', stdout: "Directory already exists: /tmp/a/b c\n"}
      - {run: abx sandbox files mkdir $S -p '/tmp/a/b c/f', status: 1, stderr: {has: [E4000]}}
  - id: files-mv
    steps:
      - *files
      - {run: abx sandbox files mv $S -s /tmp/w/a.py -d /tmp/new/b.py; abx exec $S cat /tmp/new/b.py, stdout: "Moved: /tmp/w/a.py -> /tmp/new/b.py\n12345"}
      - {run: abx sandbox files mv $S -s /tmp/w/a.py -d /tmp/x, status: 4, stderr: {has: ['/tmp/w/a.py was not found']}}
  - id: files-search
    steps:
      - *files
      - {run: abx sandbox files search $S -p /tmp/w --pattern '*.py' --max-depth 2, stdout: "/tmp/w/a.py\n/tmp/w/sub/b.py\nFound 2 file(s).\n"}
      - run: abx exec -c /tmp/w $S touch $'new\nline\t.x'; abx --json sandbox files search $S -p /tmp/w --pattern '*.x'
        json: {path: /tmp/w, pattern: '*.x', results: ["/tmp/w/new\nline\t.x"]}
      - {run: "abx --json sandbox files search $S -p /tmp/w --pattern \"'; touch /tmp/pwned; '\\$(touch /tmp/pwned)\"", json: {results: [], ...: }}
      - {run: "for glob in '**/c.py' 'deep/*'; do abx -q sandbox files search $S -p /tmp/w --pattern \"$glob\"; done", stdout: "/tmp/w/sub/deep/c.py\n/tmp/w/sub/deep/c.py\n"}
      - {run: abx sandbox files search $S -p -delete --pattern x, status: 4, stderr: {has: [E4001]}}
      - {run: abx exec $S 'test ! -e /tmp/pwned && chmod 0 /tmp/w/sub'}
      - {run: abx -j sandbox files search $S -p /tmp/w --pattern '*.py', json: {results: [/tmp/w/a.py], ...: }, stderr: {has: [may be incomplete]}}
  - id: files-rm-needs-confirmation
    steps:
      - *files
      - {run: abx sandbox files rm $S -p /tmp/w/a.py, status: 2, stderr: {has: [--yes]}}
      - {run: mkfifo idle; timeout 20 abx sandbox files rm $S -p /tmp/w/a.py <> idle, status: 2, stderr: {has: [--yes]}}
      - {run: echo n | abx sandbox files rm $S -p /tmp/w/a.py, status: 1, stderr: {has: [Aborted!]}}
      - {run: abx sandbox files rm $S -p /tmp/w/a.py, terminal: [{see: 'Delete /tmp/w/a.py? [y/N]', type: "\r"}], status: 1}
      - {run: abx sandbox files rm $S -p /tmp/w/a.py, terminal: [{see: '[y/N]', type: "\x03"}], status: 1, stdout: {has: [Aborted!]}}
      - {run: echo y | abx sandbox files rm $S -p /tmp/w/a.py, stdout: "Deleted: /tmp/w/a.py\n"}
  - id: files-rm-yes
    steps:
      - *files
      - {run: abx sandbox files rm $S -p /tmp/w --yes; abx exec $S test ! -e /tmp/w, stdout: "Deleted: /tmp/w\n"}
      - {run: abx sandbox files rm $S -p /tmp/w --yes, status: 4, stderr: {has: [E4001]}}

  - id: process-list
    steps:
      - {run: abx --json sandbox process list $S, json: []}
      - *sleeper
      - {run: abx --json sandbox process list $S, json: [{pid: <number>, command: /bin/bash -l -c sleep 100, status: running}]}
      - {run: abx --json sandbox process info $S $PID, json: {PID: '${PID}', State: running, Command: /bin/bash -l -c sleep 100}}
  - id: process-info-pid1
    steps:
      - {run: abx --json sandbox process info $S 1, json: {PID: '1', PPID: '0', User: <string>, State: <string>, RSS(KB): <string>, Elapsed: <string>, Command: <string>}}
      - {run: abx sandbox process info $S 4000000, status: 4, stderr: {has: [was not found]}}
  - id: process-signal
    steps:
      - *sleeper
      - {run: abx sandbox process signal $S $PID -s 2, status: 2, stderr: {has: [not one of]}, requests: ''}
      - {run: abx sandbox process signal $S $PID, stdout: "Signal 15 sent to process ${PID}.\n"}
      - {run: abx sandbox process list $S, within: 10, stdout: "No processes found.\n"}
      - {run: abx sandbox process signal $S 99999 --signal 9, status: 4, stderr: {has: [was not found]}}

  - {id: system-info, steps: [{run: abx sandbox system info $S, stdout: {like: '(?s)^OS: Linux\n.*CPU_Count: [1-9].*Memory_Total_GB: \d+\.\d\d\n.*Disk_Free_GB: \d'}}]}
  - id: system-info-json
    steps:
      - run: abx --json sandbox system info $S
        json: {OS: Linux, Arch: <string>, Hostname: <string>, CPU_Count: <string>, Python: <string>, Memory_Total_GB: <string>, Memory_Available_GB: <string>, Disk_Total_GB: <string>, Disk_Free_GB: <string>}
  - id: system-env-masks-a-password-in-a-url
    sandbox: false
    steps:
      - {run: 'abx create -d -e DATABASE_URL=postgres://me:hunter2@db/app', creates: S}
      - {run: abx --json sandbox system env $S -f DATABASE_URL, stdout: {has: ['postgres://me:***@db/app']}}
  - id: system-env-filter
    sandbox: false
    steps:
      - {run: "abx create -d -e my_token=hunter2 -e $'NOTE=a\\nb=\\e[0m'", creates: S}
      - {run: 'abx --json sandbox system env $S --filter HOME,NOTE,my_token', json: {variables: {HOME: /home/user, NOTE: "a\nb=\e[0m"}}}
      - {run: abx sandbox system env $S, stdout: {has: ["\nNOTE=a\\nb=\\u001b[0m\n"], lacks: [hunter2]}}
  - id: system-ports
    on: *own_account
    needs: [/usr/bin/python3]
    steps:
      # These two are the sandbox's way out. They listen on IPv6 too where the kernel has it.
      - {run: "abx --json sandbox system ports $S | grep -o 'LISTEN 127[0-9.:]*'", stdout: "LISTEN 127.0.0.1:49981\nLISTEN 127.0.0.1:49982\nLISTEN 127.0.0.1:49983\n"}
      - {run: abx exec -b $S python3 -m http.server 8000 --bind 127.0.0.1 2>/dev/null}
      - {run: "abx sandbox system ports $S | grep -v ::1", within: 20, stdout: "LISTEN 127.0.0.1:8000\nLISTEN 127.0.0.1:49981\nLISTEN 127.0.0.1:49982\nLISTEN 127.0.0.1:49983\n"}
      - {run: abx sandbox command list $S --server-port 8000, status: 1, stderr: {has: [No SandboxServer reachable]}}
  - id: system-ports-of-both-families
    on: [offline]
    sandbox: false
    steps:
      # The script itself is run on made-up tables, since a machine may have no IPv6.
      - run: |
          printf '%s\n' 'sl local rem st' '0: 0100007F:1F40 00000000:0000 0A' '1: 0100007F:1F40 0100007F:9C40 01' > tcp
          for address in 00000000000000000000000001000000:0050 00000000000000000000000000000000:01BB \
            0000000000000000FFFF00000100007F:0016 B80D0120000000000100000000000000:2328; do echo "0: $address 0:0 0A"; done > tcp6
          sed 's,/proc/net/,,g' $E2E/../spec/scripts/system-ports.sh | sh
        stdout: "LISTEN [::ffff:127.0.0.1]:22\nLISTEN [::1]:80\nLISTEN [::]:443\nLISTEN 127.0.0.1:8000\nLISTEN [2001:db8::1:0:0]:9000\n"
  - id: system-metrics
    steps:
      - run: abx --json sandbox system metrics $S
        json: {cpu_load_1m: <number>, cpu_load_5m: <number>, cpu_load_15m: <number>, disk_total_gb: <number>, disk_used_gb: <number>, disk_free_gb: <number>}
  - id: system-packages
    needs: [/usr/bin/python3]
    steps:
      - run: |
          abx exec $S 'site=$(python3 -m site --user-site); mkdir -p $site/demo-1.2.dist-info; printf "Name: demo\nVersion: 1.2\n" > $site/demo-1.2.dist-info/METADATA'
          abx -q sandbox system packages $S
        stdout: {has: ["demo\t1.2\n"]}
      - {run: abx --json sandbox system packages $S -m npm, json: {manager: npm, packages: <any>}}
  - id: system-without-python-ps-or-ss
    on: *own_account
    sandbox: false
    steps:
      - {run: abx create -d -e PATH=/tmp/lean, creates: S}
      - {run: abx exec $S '/bin/mkdir /tmp/lean; for p in cat df tail tr uname nproc sed sort; do /bin/ln -s $(command -pv $p) /tmp/lean; done; ! command -v python3 ps ss'}
      - {run: abx --json sandbox system info $S, json: {OS: Linux, Python: '', ...: }}
      - {run: abx sandbox system metrics $S && abx sandbox system ports $S && abx sandbox system env $S && abx sandbox process info $S 1}
      - {run: abx --json sandbox system packages $S, json: {manager: pip, packages: []}}

  - id: capabilities-json
    on: [local-root, local-user]
    steps: [{run: abx --json sandbox capabilities $S, json: {capabilities: [files, ports, shell, terminal]}}]
  - id: capabilities-text
    on: [alibaba]
    steps:
      - {run: abx sandbox capabilities $S, stdout: "Capabilities:\n  - code\n  - files\n  - shell\n", stderr: {has: [default capabilities]}}
      - run: "mkdir -p ~/.abx/templates/x; printf '\\xef\\xbb\\xbfname: base\\r\\ncapabilities: [terminal, ports]\\r\\n' > ~/.abx/templates/x/template.yaml; abx --json sandbox capabilities $S"
        json: {capabilities: [ports, terminal]}
      - {run: "sed -i s/ports/magic/ ~/.abx/templates/x/template.yaml; abx sandbox capabilities $S", status: 1, stderr: {has: [E2004, magic]}}

  - id: no-command-server
    on: *own_account
    steps:
      - {run: abx run $S greet, status: 1, stderr: {has: ['[E5001] No SandboxServer reachable']}}
      - {run: abx kill $S && abx run $S greet, status: 4, stderr: {has: [E2009]}}
  - id: run-custom-command
    on: [local-root, alibaba]
    needs: [peers, /usr/bin/python3]
    steps:
      - *server
      - {run: abx sandbox command list $S, within: 30, stdout: {like: '(?s)^Name +Arguments +Description\n.*add +x:integer, y\?:integer'}}
      - {run: abx --json sandbox command list $S, stdout: {has: ['"name": "greet"', '"required": true']}}
      - {run: abx run $S greet --arg 'name=世界 $HOME', stdout: "Hello, 世界 $HOME!\n"}
      - {run: "abx sandbox command run $S add -a x=1 --json-args '{\"y\": 2}'", json: {sum: 3}}
      - {run: abx --json run $S add -a x=4, json: {result: {sum: 4}}}
      - {run: abx run $S fail, status: 1, stderr: {has: ['RuntimeError: on purpose']}}
      - {run: abx --json run $S fail, status: 1, json: {message: 'RuntimeError: on purpose', ...: }}
      - {run: abx run $S add -a x=one, status: 1, stderr: {has: [E3002]}}
      - {run: abx run $S ../shell, status: 2, stderr: {has: [E3005, CommandNotFoundError]}}
      - {run: "abx run $S add --json-args '[1]'", status: 2, stderr: {has: [not a JSON object]}}
      - {run: "abx run $S add -a x=1 --json-args '{\"x\": 2}'", status: 2, stderr: {has: [both]}}
  - id: a-command-server-with-a-token
    on: [alibaba]
    needs: [peers, /usr/bin/python3]
    sandbox: false
    steps:
      - {run: abx create -d -e ABX_SERVER_TOKEN=server-token, creates: S}
      - *server
      - {run: ABX_SERVER_TOKEN=server-token abx run $S greet -a name=x, within: 30, stdout: "Hello, x!\n"}
      - {run: abx run $S greet -a name=x, status: 3, stderr: {has: [ABX_SERVER_TOKEN]}}
  - id: ports-by-header-and-by-host-name
    on: [served]
    needs: [peers, /usr/bin/python3, curl]
    steps:
      - *server
      - {run: 'curl -sf -H "E2b-Sandbox-Id: $S" -H "E2b-Sandbox-Port: 9000" $SERVER_URL/commands', within: 30, stdout: {has: [greet]}}
      - {run: 'curl -sf -H "Host: 9000-$S.localhost" $SERVER_URL/commands', stdout: {has: [greet]}}
      - {run: 'curl -so /dev/null -w "%{http_code}" -H "Host: 9999-$S.localhost" $SERVER_URL/', stdout: '502'}
      - {run: abx upload $S $E2E/peers/websocket.py app/ >/dev/null; abx exec -b -c app $S python3 websocket.py 2>/dev/null}
      - {run: PYTHONPATH=app python3 $E2E/peers/websocket.py $SERVER_URL $S, within: 30, stdout: "BY HEADER\nBY HOST\n"}
