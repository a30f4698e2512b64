# The MCP server, with the official clients and by hand.
shared:
  - &versions {like: '^(ok 20.*\n){5}$'}
  - &server {run: abx -q mcp start --template base --background --port 0 $OPTIONS, save: URL, stdout: {like: '^http://127.0.0.1:\d+/mcp\n$'}}
  - &stop {run: abx mcp stop, stdout: {has: [Stopped]}}
  - &by_hand
    run: |
      cat > ~/talk <<'END'
      # start [OPTION]...: a server on stdio. call TOOL ARGUMENTS: prints its result.
      hello='{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}'
      request() { echo "{\"jsonrpc\":\"2.0\",\"id\":$RANDOM,\"method\":\"tools/call\",\"params\":{\"name\":\"$1\",\"arguments\":${2:-"{}"}}}"; }
      start() {
        rm -f ~/in ~/out; mkfifo ~/in ~/out; abx -q mcp start "$@" <~/in >~/out & server=$!
        exec {to}>~/in {from}<~/out; echo "$hello" >&$to; read -r <&$from
      }
      call() { request "$@" >&$to; head -1 <&$from | python3 -c 'import json; print(json.loads(input())["result"]["content"][0]["text"])'; }
      leave() { exec {to}>&-; wait $server; }
      http() { curl -s -H "Authorization: Bearer $ABX_MCP_AUTH_TOKEN" -H 'Content-Type: application/json' "$@"; }
      session() { http -o /dev/null -w '%header{mcp-session-id}' -d "$hello" $URL; }
      END
defaults:
  on: [local-user]
  needs: [/usr/bin/python3]
  env: &env {ABX_MCP_AUTH_TOKEN: made-up-token, VERSIONS: 2024-11-05 2025-03-26 2025-06-18 2025-11-25 2026-07-28}
scenarios:
  - id: the-python-client-drives-every-tool
    on: [local-root]
    needs: [peers, /usr/bin/python3]
    steps:
      - {run: $ABX_E2E_PEERS/venv/bin/python -I $E2E/peers/mcp_client.py tools stdio $VERSIONS, stdout: *versions}
      - *server
      - {run: $ABX_E2E_PEERS/venv/bin/python -I $E2E/peers/mcp_client.py tools $URL $VERSIONS, stdout: *versions}
      - *stop
  - id: the-typescript-client-drives-every-tool
    on: [local-root]
    needs: [peers, /usr/bin/python3]
    steps:
      - {run: node $E2E/peers/mcp_client.mjs stdio $VERSIONS, stdout: *versions}
      - *server
      - {run: node $E2E/peers/mcp_client.mjs $URL $VERSIONS, stdout: *versions}
      - *stop
  - id: fifty-clients-keep-apart
    on: [local-root]
    needs: [peers]
    steps:
      - *server
      - {run: $ABX_E2E_PEERS/venv/bin/python -I $E2E/peers/mcp_client.py crowd $URL 2025-11-25, stdout: "ok 2025-11-25\n"}
      - *stop

  - id: a-client-takes-only-its-own-sandboxes-along
    on: [local-user, alibaba]
    sandbox: true
    steps:
      - *by_hand
      - run: |
          . ~/talk
          for ending in leave 'kill -TERM $server; wait $server'; do
            start --template base; call create_sandbox >/dev/null; call create_sandbox >/dev/null; call run_command "{\"command\": \"echo hi\", \"sandbox_id\": \"$S\"}"
            request run_command '{"command": "sleep 300"}' >&$to; until (($(abx -q list | wc -l) == 3)); do sleep 0.2; done; echo 3; eval "$ending"; abx -q list | cut -f1
          done | sort -u
        stdout: "3\n${S}\n{\"stdout\":\"hi\\n\",\"stderr\":\"\",\"exit_code\":0}\n"
  - id: long-output-timeouts-and-a-lost-default
    on: [local-user, alibaba]
    steps:
      - *by_hand
      - run: . ~/talk; start --template base; call run_command '{"command":"seq 200000 | tee n"}' > ran; call read_file '{"path":"n"}' > read; leave; wc -c < ran; cat ran read | cut -c1-30; grep -ho 'left out. [0-9]*\|200000[^}]*' ran read
        stdout: {like: '(?s)^[34]\d{4}\n\{"stdout":"1\\n2.*\{"content":"1\\n2.*left out: 1256127\n200000.*"truncated":true\nleft out: 1026751\n200000.*"truncated":true\n$'}
      - run: . ~/talk; start --template base; call run_code '{"code":"import time; print(1); time.sleep(300)","timeout":3}'; call run_command '{"command":"ls /tmp; grep -ls [_]abx_code /proc/*/cmdline"}'; leave
        stdout: {has: ['"stdout":"1\n"', '"exit_code":124', E3001, '{"stdout":"",']}
      - run: |
          kill_listed() { until [ "$(abx -q list)" ]; do sleep 0.2; done; abx kill --all >/dev/null; }
          . ~/talk; start --template base; call write_file '{"path":"a","content":"b"}'; kill_listed; call read_file '{"path":"a"}'
          kill_listed; call run_command '{"command":"true"}'; call run_command '{"command":"true"}'; leave
        stdout: {like: '\n\{"error":"\[E4001\].*were not kept.*\n\{.*"notice":".*were not kept."\}\n\{.*"exit_code":0\}\n$'}
  - id: wrong-calls-are-results
    steps:
      - *by_hand
      - run: |
          . ~/talk; start --template base; call absent; call read_file; call read_file '{"path":1}'; call run_code '{"code":"","language":"cobol"}'
          call list_files '{"sandboxId":"a"}'; call list_files '{"sandbox_id":"../a"}'; call run_command '{"command":"true","timeout":0}'
          call create_sandbox '{"template":"absent"}'; call list_files '{"sandbox_id":"absent"}'; call list_sandboxes; leave
        stdout: {like: '^(\{"error":"\[E0001\].*\n){7}.*E2001.*\n.*E2009.*\n\{"sandboxes":\[\]\}\n$'}
      - {run: . ~/talk; ABX_PROVIDER= start; call list_files; leave, stdout: {has: [E1001, config init]}}
  - id: without-the-interpreter-code-runs-as-a-file
    env: {PIP_NO_INDEX: '1'}
    steps:
      - *by_hand
      - run: . ~/talk; start; call run_code '{"code":"print(42)"}'; call create_sandbox '{"template":"code-interpreter-v1"}'; leave
        stdout: {like: '^\{"stdout":"42\\n".*Cannot install the code interpreter.*ran as a file.*\n.*E3023'}
  - id: stdio-has-nothing-but-json-rpc
    steps:
      - *by_hand
      - run: |
          . ~/talk
          { echo "$hello"; printf '\nnonsense\n[]\n\xff\n'; head -c 9000000 /dev/zero; printf '\n{"jsonrpc":"2.0","id":7,"method":"absent"}\r\n{"jsonrpc":"2.0","id":8,"method":"ping"}'; } |
            abx -v mcp start | python3 -c 'import json, sys; print(*sorted(str(m.get("error", m).get("code", m.get("id"))) for m in map(json.loads, sys.stdin)))'
        stdout: "-32600 -32600 -32601 -32700 -32700 0 8\n"
        stderr: {has: [abx mcp stop]}
  - id: the-tools-work-on-a-plugin
    on: [offline]
    env: {ABX_PROVIDER: folder}
    steps:
      - *by_hand
      - {run: abx provider install $E2E/../examples/plugin -y}
      - run: . ~/talk; start; call write_file '{"path":"m.py","content":"A = 42"}'; call run_code '{"code":"import m; print(m.A)"}'; leave; abx -q list
        stdout: {like: '^.*true.*\n\{"stdout":"42\\n".*\n$'}

  - id: http-refuses-and-goes-on
    env: {<<: *env, OPTIONS: --max-clients 2, ABX_MCP_ALLOWED_ORIGINS: 'https://app.test'}
    steps:
      - *by_hand
      - *server
      - run: |
          . ~/talk; try() { echo $(http -w ' %{http_code}' "$@" $URL | grep -o -e '-32[0-9]*' -e ' [0-9]*$'); }
          try -d '{'; try -d '[]'; head -c 9000000 /dev/zero | try --data-binary @-; ABX_MCP_AUTH_TOKEN=wrong try -d "$hello"; ABX_MCP_AUTH_TOKEN= try -d "$hello"
          try -H 'Origin: https://localhost.other.test' -d "$hello"; try -H 'Host: other.test' -d "$hello"; try -H 'Origin: https://app.test'
          try -H 'Mcp-Session-Id: absent' -d "$(request list_files)"; try -X DELETE; try -X DELETE -H 'Mcp-Session-Id: absent'; try -d "$(request list_files)"
          first=$(session); session >/dev/null; try -d "$hello"; try -X DELETE -H "Mcp-Session-Id: $first"; try -d "$hello"
        stdout: "-32700 400\n-32600 400\n-32600 413\n-32001 401\n-32001 401\n403\n403\n405\n-32600 404\n400\n404\n400\n-32000 503\n200\n200\n"
      - {run: 'curl -s ${URL%mcp}health; tr "\0" " " < /proc/$(abx -q mcp status | tail -1 | cut -f1)/cmdline; cat ~/.abx/run/*', stdout: {has: ['"status":"ok"', --http], lacks: [made-up-token]}}
      - {run: 'abx mcp start --background --port $(echo $URL | grep -o "[0-9]*/mcp" | tr -dc 0-9)', status: 1, stderr: {has: [did not start, in use]}}
      - {run: ABX_MCP_AUTH_TOKEN= abx mcp start --http --host 0.0.0.0, status: 2, stderr: {has: [needs a token]}}
      - *stop
  - id: an-idle-session-ends
    env: {<<: *env, OPTIONS: --idle-timeout 3}
    steps:
      - *by_hand
      - *server
      - run: |
          . ~/talk; http -H "Mcp-Session-Id: $(session)" -d "$(request run_command '{"command":"sleep 5; echo outlasted"}')" $URL
        stdout: {has: [outlasted]}
      - {run: abx -q list, stdout: '', within: 20}
      - *stop
  - id: sessions-only-makes-a-new-client-use-one
    on: [local-root]
    needs: [peers]
    env: {OPTIONS: --sessions-only}
    steps:
      - *server
      - run: |
          $ABX_E2E_PEERS/venv/bin/python - <<'END'
          import asyncio, os, mcp
          async def main():
              async with mcp.Client(os.environ["URL"]) as client:
                  print(client.protocol_version, (await client.call_tool("list_files")).is_error)
          asyncio.run(main())
          END
        stdout: "2025-11-25 False\n"
      - *stop
  - id: stop-ends-every-server-and-no-stranger
    steps:
      - *by_hand
      - run: |
          . ~/talk; start; first=$server; start --template base; call list_files >/dev/null; second=$server; start
          record=$(grep -l "\"pid\":$server," ~/.abx/run/*); { kill -9 $server; wait $server; } 2>/dev/null
          sleep 300 & stranger=$!; sed -i "s/\"pid\":$server,/\"pid\":$stranger,/" $record
          abx --json mcp status | grep -c '"mode": "stdio"'; abx mcp stop >/dev/null; wait $first $second && kill $stranger && abx -q list && ls ~/.abx/run
        stdout: "2\n"

  - {id: help-mcp, on: [offline], steps: [{run: abx mcp --help, stdout: {has: [install, start, stop, status, deploy]}}]}
  - {id: invalid-mcp-target, on: [offline], steps: [{run: abx mcp install --target emacs, status: 2, stderr: {has: [cursor]}}]}
  - {id: mcp-stop-not-running, on: [offline], steps: [{run: abx mcp stop, stdout: "MCP server is not running.\n"}]}
  - {id: mcp-status-text, on: [offline], steps: [{run: abx mcp status, stdout: {has: ['tools_count: 16', 'mcp_running: false']}}]}
  - id: mcp-status-json
    on: [offline]
    steps:
      - run: abx --json mcp status
        json: {server: agent-sandbox, transport: stdio, tools_count: 16, tools: <any>, auth_configured: false, mcp_running: false, servers: [], installed_cursor: false, installed_claude: false, installed_vscode: false, ...: 0}
  - id: mcp-install-targets
    on: [offline]
    steps:
      - {run: for target in cursor claude vscode; do E2B_API_KEY=mine ALIBABA_CLOUD_REGION_ID=cn-beijing abx mcp install --target $target; done, stderr: {has: [config init]}}
      - {run: cmp ~/.cursor/mcp.json ~/.config/Claude/claude_desktop_config.json; command -v abx, save: PROGRAM}
      - {run: cat ~/.cursor/mcp.json, json: {mcpServers: {agent-sandbox: {command: '${PROGRAM}', args: [mcp, start], env: {ABX_PROVIDER: alicloud-express, ALIBABA_CLOUD_REGION_ID: cn-beijing}}}}}
      - {run: cat .vscode/mcp.json, json: {servers: {agent-sandbox: {type: stdio, ...: 0}}}}
      - {run: abx mcp status | grep -c 'installed.*true', stdout: "3\n"}
  - id: mcp-install-merges-existing
    on: [offline]
    env: {ABX_PROVIDER: local}
    steps:
      - run: |
          mkdir .vscode; printf '\xef\xbb\xbf{\r\n\t// mine\r\n\t"z": 1,\r\n\t"servers": {\r\n\t\t"other": {"command": "x"}, /* too */\r\n\t},\r\n\t"a": 2\r\n}\r\n' | tee before > .vscode/mcp.json
          abx -q mcp install --target vscode >/dev/null; sed -i 's/"start"/&, "--template", "own"/' .vscode/mcp.json; cp .vscode/mcp.json once
          abx -q mcp install --target vscode >/dev/null; cmp once .vscode/mcp.json; diff before once | grep -c '^<'; grep -vc $'\r$' once; stat -c %a .vscode/mcp.json before | uniq | wc -l; cat once
        stdout: {like: '(?s)^0\n0\n1\n.*// mine.*"other".*"agent-sandbox".*"ABX_PROVIDER": "local".*"a": 2'}
      - run: |
          for text in '{"servers": ' '[]' '{"servers": []}' "{'a': 1}" '{"servers": {}, "servers": {}}' $'{"a": "\xff"}'; do
            printf %s "$text" | tee before > .vscode/mcp.json; abx mcp install --target vscode 2>/dev/null; echo $?; cmp before .vscode/mcp.json
          done | xargs
        stdout: "1 1 1 1 1 1\n"

  - id: the-artifact-starts-and-serves
    on: [served]
    needs: [peers, static, /usr/bin/python3]
    env: {}
    steps:
      - {run: abx mcp deploy --output-dir out, status: 2, stderr: {has: [--generate-token]}}
      - {run: abx --provider local mcp deploy --generate-token --output-dir out, status: 1, stderr: {has: [static binary, +crt-static]}}
      - {run: abx mcp deploy --generate-token --binary /bin/true; abx mcp deploy --generate-token --binary /etc/passwd; test ! -e out, stderr: {has: [it is not abx, not a program for Linux]}}
      - {run: for option in '--name 1a' '--memory 200' '--custom-domain a/b'; do abx mcp deploy --generate-token $option 2>/dev/null; echo $?; done | xargs, stdout: "2 2 2\n"}
      - {run: "printf 'a$b' > token; abx mcp deploy --auth-token-file token", status: 2, stderr: {has: [Serverless Devs would change]}}
      - run: |
          printf '\xef\xbb\xbfmade-up-token\r\n' > token
          abx mcp deploy --binary $ABX_E2E_PEERS/abx-static --auth-token-file token --output-dir out --name fn --region cn-shanghai --memory 2048 --timeout 90 --custom-domain mcp.example.test
          stat -c '%a %n' out out/.env out/code/*; cat out/s.yaml out/README.md; grep -l "made-up-token\|$E2B_API_KEY" -r out
        stdout:
          has: ["700 out\n600 out/.env\n755 out/code/abx", 'functionName: "fn"', 'region: "cn-shanghai"', 'cpu: 1.35', 'memorySize: 2048', 'timeout: 90', MCP_STREAMABLE, 'domainName: "mcp.example.test"', 'https://mcp.example.test/mcp']
          like: '\nout/.env\n$'
      - {run: abx mcp deploy --binary $ABX_E2E_PEERS/abx-static --generate-token --output-dir out, status: 2, stderr: {has: [not an empty directory]}}
      - run: abx --json mcp deploy --binary $ABX_E2E_PEERS/abx-static --generate-token --no-session-affinity --output-dir two --name fn
        json: {name: fn, files: [s.yaml, .env, .gitignore, README.md, code/bootstrap, code/abx], ...: 0}
      - {run: "grep -c Affinity two/s.yaml; grep -c 'TOKEN=[0-9a-f]\\{64\\}$' two/.env", stdout: "0\n1\n"}
      - run: |
          env -i $(sed s/^FUNCTION_// out/.env) PATH=/bin ABX_MCP_HOST=127.0.0.1 ABX_MCP_PORT=0 ABX_MCP_RUNTIME_DIR=$PWD/run out/code/bootstrap 2>log & trap "kill $!; wait" EXIT
          until url=$(grep -o 'http://[0-9.:]*/mcp' log); do kill -0 $! || exit; sleep 0.1; done 2>/dev/null
          ABX_MCP_AUTH_TOKEN=made-up-token $ABX_E2E_PEERS/venv/bin/python -I $E2E/peers/mcp_client.py tools $url 2025-06-18
        stdout: "ok 2025-06-18\n"
  # The runtime here has BusyBox and no C library at all.
  - id: the-artifact-of-a-dynamic-binary-brings-its-libraries
    on: [served]
    needs: [peers, bwrap, /bin/busybox]
    env: {}
    steps:
      - {run: ABX_MCP_AUTH_TOKEN=made-up-token abx --json mcp deploy --output-dir out, stdout: {has: [code/lib/ld.so, code/lib/libc.so.6]}}
      - run: |
          mkdir bin; cp /bin/busybox bin; for name in sh dirname; do ln -s busybox bin/$name; done; echo 127.0.0.1 service.test > hosts
          env -i $(sed 's/^FUNCTION_//; s/127.0.0.1/service.test/' out/.env) PATH=/bin ABX_MCP_HOST=127.0.0.1 ABX_MCP_PORT=0 \
            $(command -v bwrap) --die-with-parent --ro-bind bin /bin --ro-bind out/code /code --ro-bind hosts /etc/hosts --tmpfs /tmp --dev /dev /code/bootstrap 2>log &
          trap "kill $!; wait" EXIT
          until url=$(grep -o 'http://[0-9.:]*/mcp' log); do kill -0 $! || { cat log; exit 1; }; sleep 0.1; done 2>/dev/null
          ABX_MCP_AUTH_TOKEN=made-up-token $ABX_E2E_PEERS/venv/bin/python -I $E2E/peers/mcp_client.py tools $url 2025-06-18
        stdout: "ok 2025-06-18\n"
