# The code interpreter, and the MCP server's tools, policy and installation for coding agents.
defaults: {on: [local-root], needs: [peers, /usr/bin/python3, /usr/bin/pip]}
shared:
  - &template {run: $E2E/peers/code-template}
  - &template_for_the_server {run: $E2E/peers/code-template ~/../server}
  - &lab {run: abx up lab -t code-interpreter-v1, creates: LAB}
scenarios:
  - id: python-sdk-and-smolagents
    on: [served]
    needs: &as_root [root, peers, /usr/bin/python3, /usr/bin/pip]
    steps:
      - *template_for_the_server
      - {run: E2B_API_URL=$SERVER_URL E2B_SANDBOX_URL=$SERVER_URL $ABX_E2E_PEERS/venv/bin/python -B $E2E/peers/code_sdk.py, stdout: {like: '^(ok .*\n){9}$'}}

  - id: serve-installs-the-template-for-the-javascript-sdk
    steps:
      - run: |
          cat > program <<'END'
          abx serve --port 0 > exports & trap "kill $!" EXIT
          until [ -s exports ]; do sleep 0.05; done; . ./exports
          create() { curl -s -w ' %{http_code}\n' -H "X-API-Key: $E2B_API_KEY" -d "{\"templateID\": \"$1\"}" $E2B_API_URL/sandboxes; }
          create absent
          mv ~/.config/pip/pip.conf .; printf '[global]\nno-index = true\n' > ~/.config/pip/pip.conf; create code-interpreter-v1
          mv pip.conf ~/.config/pip
          # This client gives up, and the installation goes on.
          curl -s -m 1 -H "X-API-Key: $E2B_API_KEY" -d '{"templateID": "code-interpreter-v1"}' $E2B_API_URL/sandboxes
          until abx sandbox snapshot list | grep -q code-interpreter-v1; do sleep 1; done
          node $E2E/peers/code_sdk.mjs
          END
          python3 $E2E/peers/package_index.py bash program
        stdout: {like: '^.* 404\n.*Cannot install the code interpreter.* 500\nok\n$'}
        stderr: {has: [Installing code-interpreter-v1]}

  - id: a-plain-user-prepares-the-template-and-runs-code
    on: [local-user]
    steps:
      - {run: PIP_NO_INDEX=1 abx up lab -t code-interpreter-v1, status: 1, stderr: {has: [E3023, No matching distribution, template prepare]}}
      - run: python3 $E2E/peers/package_index.py abx --json template prepare --with cowsay
        json: {template: code-interpreter-v1, snapshotId: <any>}
        stderr: {lacks: [made-up-index-password]}
      - run: python3 $E2E/peers/package_index.py abx template prepare --with absent
        status: 1
        stderr: {has: [E3023, absent], lacks: [made-up-index-password]}
      - {run: abx up lab -t code-interpreter-v1 --memory 1G, creates: LAB, stderr: {}}
      - {run: "abx code lab 'import cowsay; x = 6' && abx code lab 'x * 7'; abx exec lab python -c 'import cowsay'", stdout: "42\n"}
      - {run: "abx code lab 'bytearray(3 << 30)'", status: 1, stderr: {like: 'MemoryError|out of memory'}}
      - {run: "abx code lab -l js 'require(\"path\").sep + 1'; abx code lab 2", stdout: "/1\n2\n"}

  - id: the-command-line
    on: [local-root, alibaba]
    needs: *as_root
    sandbox: true
    steps:
      - {run: 'if [ "$ABX_PROVIDER" ]; then $E2E/peers/code-template; else $E2E/peers/code-template ~/../server; fi'}
      - *lab
      - {run: "echo 'x = 6' | abx code lab; echo 'import sys; print(x); print(7, file=sys.stderr); x * 7' > a.py; abx code lab -f a.py", stdout: "6\n42\n", stderr: "7\n"}
      - {run: "abx code lab 'x / 0'", status: 1, stdout: '', stderr: {has: [ZeroDivisionError]}}
      - run: abx --json code lab 'print(1); sys.exit(3)'
        status: 3
        json: {stdout: "1\n", results: [], exitCode: 3, executionCount: 4, error: {name: SystemExit, ...: 0}, ...: 0}
      - run: |
          abx code lab --image-dir figures 'from PIL import Image; Image.new("L", (2, 2))' | tee paths | xargs head -c 4 | tail -c 3; grep -o figures paths
        stdout: "PNGfigures\n"
      - {run: "abx --json code lab '[x]'", json: {results: [{is_main_result: true, text: '[6]', json: [6], extra: {}}], exitCode: 0, ...: 0}}
      - {run: "echo B=file > vars; abx code lab -e A=given --env-file vars 'import os; os.environ[\"A\"] + os.environ[\"B\"]'", stdout: "givenfile\n"}
      - {run: "abx code lab --timeout 1 'while True: pass'", status: 124, stderr: {has: [interrupted after 1 s]}}
      - {run: abx code lab --timeout 60 x, stdout: "6\n"}
      - {run: "echo 'const n: number = 1; n + 1' > a.ts; abx code lab -f a.ts", stdout: "2\n"}
      - {run: "abx --json context create lab -l bash --cwd /tmp | grep -oP '\"id\": \"\\K[^\"]*'", save: C}
      - {run: "abx code lab --context $C 'a=1; pwd'; abx code lab --context $C 'echo $a; (exit 5)'", status: 5, stdout: "/tmp\n1\n", stderr: "ExitStatus: 5\n"}
      - {run: abx context list lab; abx --json context list lab, stdout: {like: ' bash +/tmp\n', has: ['${C}']}}
      - {run: abx --json context restart lab $C && abx --json context remove lab $C, stdout: {has: [success]}}
      - {run: "abx code lab --context $C 1; abx context remove lab ..", status: 4, stderr: {like: '(?s)E3022.*E3022'}}
      - {run: "abx code lab -l cobol 1; abx context create lab --cwd /absent; abx code lab -e 'A B=c' 1", status: 1, stderr: {has: [no kernel for cobol, no directory /absent, needs a name]}}
      - {run: abx code lab, status: 2, stderr: {has: [no code to run]}}
      - {run: abx code $S 1; abx context list $S, status: 1, stderr: {like: '(?s)E3020.*E3020'}}
  - {id: only-local-sandboxes-need-preparing, on: [alibaba], needs: [], steps: [{run: abx template prepare, status: 1, stderr: {has: [E8004]}}]}

  - id: too-much-is-bounded-and-the-next-call-works
    env: {NEXT: abx code lab --timeout 60 x}
    steps:
      - *template
      - {run: abx up lab -t code-interpreter-v1 --memory 1G, creates: LAB, stderr: {}}
      - {run: "abx code lab 'x = 1\nwhile True: print(\"y\" * 999)' | wc -c; $NEXT", stdout: "10485760\n1\n", stderr: {has: [OutputLimitExceeded]}}
      - {run: "abx code lab '\"y\" * 100_000_000'; $NEXT", stdout: "1\n", stderr: {has: [ResultTooLarge, 95 MiB]}}
      - run: abx code lab -l js 'for (;;) console.log("y".repeat(9999))' | wc -c; abx code lab -l js 2
        stdout: "10485760\n2\n"
        stderr: {has: [OutputLimitExceeded]}
      # Without a cgroup for memory, the allocation fails instead.
      - run: abx code lab 'held = [b"y" * 50_000_000 for _ in range(100)]'; abx code lab 'x = 2; x'
        stdout: "2\n"
        stderr: {like: 'ContextRestarting: .*out of memory|MemoryError'}
      - {run: "abx exec lab kill -KILL $(abx code lab 'import os; os.getpid()'); abx code lab '\"x\" in dir()'", stdout: "False\n", stderr: {has: [lost its variables]}}
      - run: abx code lab --timeout 1 'import signal, time; signal.signal(2, signal.SIG_IGN); time.sleep(999)'; abx code lab 3
        stdout: "3\n"
        stderr: {has: [ignored interrupts]}
      - {run: "P=$(abx code lab 'import os; os.getppid()'); abx exec lab \"kill -KILL $P; while [ -e /proc/$P ]; do sleep 0.05; done\"; abx code lab 4", stdout: "4\n"}
      - {run: abx exec lab rm -r .local/share/abx-code/venv; abx up broken --from lab, creates: BROKEN}
      - {run: abx code broken 1; abx sandbox logs broken, stdout: {has: [interpreter did not start]}, stderr: {has: [E3020]}}

  - id: an-mcp-client-does-an-analysis
    steps: [*template, {run: $ABX_E2E_PEERS/venv/bin/python -I $E2E/peers/mcp_agent.py analysis}]
  - id: an-mcp-client-edits-runs-jobs-and-goes-back
    steps:
      - {run: $ABX_E2E_PEERS/venv/bin/python -I $E2E/peers/mcp_agent.py tools --template base}
      - {run: 'abx -q list --state running,paused; abx -q sandbox snapshot list', stdout: '', within: 5}
  - id: the-policy-holds-and-changes-wait-for-a-person
    needs: [peers, git, /usr/bin/python3, /usr/bin/pip]
    env: {TOKEN: made-up}
    steps:
      - *template
      - {run: abx up outside, creates: S}
      - {run: "abx sandbox snapshot create outside -n saved; git init -q app; echo 'A = 1' > app/lib.py; echo __pycache__ > app/.gitignore; echo mounted > data"}
      - {run: abx mcp start --repo /; abx mcp start --mount absent:/a; abx mcp start --secret x, status: 2, stderr: {has: [E4010, absent, --secret]}}
      - {run: 'mkdir -p outer/inner; ! abx mcp start --mount outer:/a:rw --mount outer/inner:/b', stderr: {has: [could be replaced with a link]}}
      - run: >-
          $ABX_E2E_PEERS/venv/bin/python -I $E2E/peers/mcp_agent.py policy
          --repo app --mount data:/data --volume cache:/cache --secret TOKEN@a.test --no-network --max-sandboxes 2
        stdout: {has: ['Other hosts: closed', 'Headers added for: a.test']}
      - {run: abx -q list --state paused | cut -f1, creates: KEPT, stdout: {like: '^\w+\n$'}, within: 5}
      - {run: abx -q list | cut -f1; abx -q sandbox snapshot list | wc -l, stdout: "${S}\n2\n", within: 5}
      - {run: abx -q apply $KEPT; cat app/lib.py, stdout: "M lib.py\nA = 2\n"}

  - id: mcp-install-for-coding-agents
    on: [offline]
    needs: [peers, git]
    env: {ABX_PROVIDER: local}
    steps:
      - run: |
          git init -q app; touch data; mkdir ~/.codex ~/.gemini
          printf '# mine\nmodel = "m" # too\n\n[mcp_servers.other]\ncommand = "x"\n' | tee toml > ~/.codex/config.toml
          printf '{\n  // mine\n  "mcpServers": {"other": {"command": "x"}}\n}\n' > ~/.gemini/settings.json
          echo '{"numStartups": 3}' > ~/.claude.json
          for target in claude-code codex gemini qwen; do abx mcp install --target $target --repo app --mount data:/data --no-network; done
          abx mcp status | grep -c 'installed.*true'; diff toml ~/.codex/config.toml | grep -c '^<'; cat ~/.gemini/settings.json
        stdout: {has: ["\n4\n0\n", // mine, '"other"', --no-network]}
      - {run: pwd, save: HERE}
      - run: cat ~/.claude.json
        json: {numStartups: 3, mcpServers: {agent-sandbox: {type: stdio, command: <any>, args: [mcp, start, '--repo=${HERE}/app', '--mount=${HERE}/data:/data', --no-network], env: {ABX_PROVIDER: local}}}}
      - {run: $ABX_E2E_PEERS/node22/bin/node $ABX_E2E_PEERS/qwen/node_modules/.bin/qwen mcp list 2>&1, stdout: {like: 'agent-sandbox.*Connected'}}
      # With no policy the earlier one stays, and a new one replaces all of it.
      - run: |
          sed -i 's/"start"/&, "--idle-timeout", "9", "--cpus", "1"/' ~/.codex/config.toml; cp ~/.codex/config.toml toml
          abx -q mcp install --target codex > /dev/null; cmp toml ~/.codex/config.toml
          abx -q mcp install --target codex --max-sandboxes 2 --secret KEY@a.test > /dev/null 2>&1; grep args ~/.codex/config.toml
        stdout: "args = [\"mcp\", \"start\", \"--idle-timeout\", \"9\", \"--max-sandboxes=2\", \"--secret=KEY@a.test\"]\n"
      - run: |
          for text in 'a =' 'mcp_servers = 1' 'mcp_servers.agent-sandbox.url = "u"' 'mcp_servers = {other = {command = "x"}}'; do
            echo "$text" | tee toml > config.toml; CODEX_HOME=. abx mcp install --target codex > /dev/null 2>&1; echo $?; cmp -s toml config.toml || echo changed
          done | xargs; CODEX_HOME=. abx mcp status | grep codex; grep -c other config.toml
        stdout: "1 1 1 0 changed\ninstalled_codex: true\n1\n"
