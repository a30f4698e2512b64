# `abx serve`, and E2B's own SDKs against it.
shared:
  - &start 'serve() { abx -q serve --port 0 "$@" > exports & trap "kill $!" EXIT; until [ -s exports ]; do sleep 0.05; done; }; serve'
defaults: {on: [served], needs: [peers]}
scenarios:
  - id: prints-what-to-export
    on: [local-user]
    needs: []
    env: {SERVE: *start}
    steps:
      - run: eval "$SERVE"; cat exports; . ./exports; abx --provider e2b-api once echo through
        stdout: {like: '^export E2B_API_KEY=e2b_[0-9a-f]{40} E2B_API_URL=http://127.0.0.1:\d+ E2B_SANDBOX_URL=http://127.0.0.1:\d+ E2B_VOLUME_API_URL=http://127.0.0.1:\d+\nthrough\n$'}
      - run: rm exports; eval "$SERVE --api-key chosen"; . ./exports; echo $E2B_API_KEY; E2B_API_KEY=other abx --provider e2b-api --json list | grep code; abx serve --port ${E2B_API_URL##*:}
        status: 1
        stdout: "chosen\n  \"code\": \"E1001\",\n"
        stderr: {has: [Cannot listen, --port]}
      - {run: rm exports; export ABX_SERVE_API_KEY=hunter2; eval "$SERVE"; cat exports; . ./exports; abx --provider e2b-api list, stdout: {has: [No sandboxes], lacks: [hunter2]}}
      - {run: abx serve --api-key '', status: 2, stderr: {has: [empty]}}
  - id: serves-a-service-too
    on: [alibaba]
    needs: []
    env: {SERVE: *start}
    steps: [{run: eval "$SERVE"; . ./exports; echo in | abx once cat && abx list, stdout: "in\nNo sandboxes found\n"}]
  - id: every-route-is-guarded
    needs: [curl]
    sandbox: true
    env: {STATUS: 'curl -so /dev/null -w %{http_code}\n'}
    steps:
      - {run: '$STATUS $SERVER_URL/v2/sandboxes; $STATUS -X DELETE $SERVER_URL/sandboxes/$S; $STATUS $SERVER_URL/files?path=/etc/passwd', stdout: "401\n401\n401\n"}
      - {run: 'for path in v2/sandboxes envs abx/archive files?path=/etc/passwd; do $STATUS -H "E2b-Sandbox-Id: $S" $SERVER_URL/$path; done', stdout: "401\n401\n401\n401\n"}
      - {run: 'api() { $STATUS -H "X-API-Key: $E2B_API_KEY" "$@"; }; api -d "{" $SERVER_URL/sandboxes; api -d @<(head -c 3000000 /dev/zero | tr "\0" 1) $SERVER_URL/sandboxes; api "$SERVER_URL/v2/sandboxes?metadata="; api $SERVER_URL/teams', stdout: "400\n413\n400\n501\n"}
  - id: no-route-does-the-work-of-another
    needs: [curl]
    sandbox: true
    env:
      API: 'api() { curl -s -H "X-API-Key: $E2B_API_KEY" -X $1 -w " %{http_code}\n" $SERVER_URL$2 "${@:3}"; }'
    steps:
      - {run: for name in tags team/name aliases/x base/tags; do abx sandbox snapshot create $S -n $name; done}
      - run: |
          eval "$API"
          while read -r method path; do api $method $path | grep -v ' 501$' | sed "s|^|$method $path |"; done <<END
          DELETE /templates/aliases/x
          DELETE /templates/base/tags
          DELETE /templates/base/builds/1
          PATCH /templates/base
          END
          api DELETE /templates/tags | grep -o ' 400$'
          abx sandbox snapshot list | grep -c 'tags\|team/name\|aliases/x'
        stdout: " 400\n4\n"
      - run: eval "$API"; for name in base base:default absent team%2Fname; do api GET /templates/aliases/$name; done
        stdout: {like: '^(\{"templateID":"base","public":false\} 200\n){2}.* 404\n\{"templateID":"s\w+","public":false\} 200\n$'}
      - run: eval "$API"; for name in tags:default team/name aliases%2Fx base%2Ftags; do api DELETE /templates/$name; done | xargs
        stdout: "204 204 204 204\n"
      - run: |
          eval "$API"; api POST /sandboxes/$S/resume -d '{"autoPause": true}'
        stdout: {has: [autoPause, ' 400']}
  - id: what-the-sdks-match-is-not-translated
    on: [local-user]
    needs: [curl]
    sandbox: true
    env: {SERVE: *start, ABX_LANG: zh}
    steps:
      - run: |
          eval "$SERVE"; . ./exports
          ask() { curl -s -H "E2b-Sandbox-Id: $1" -H "E2b-Sandbox-Port: $2" $E2B_API_URL/health | grep -o 'was not found\|port is not open'; }
          ask $S 8000; ask absent 49983; abx sandbox pause $S >/dev/null; ask $S 49983
        stdout: "port is not open\nwas not found\nwas not found\n"
  - {id: python-sdk, steps: [{run: E2B_API_URL=$SERVER_URL E2B_SANDBOX_URL=$SERVER_URL $ABX_E2E_PEERS/venv/bin/python -B $E2E/peers/sdk_sync.py, stdout: &all_ok {like: '^(ok .*\n){10,}$'}}]}
  - {id: python-sdk-async, steps: [{run: E2B_API_URL=$SERVER_URL E2B_SANDBOX_URL=$SERVER_URL $ABX_E2E_PEERS/venv/bin/python -B $E2E/peers/sdk_async.py, stdout: *all_ok}]}
  - {id: javascript-sdk, steps: [{run: E2B_API_URL=$SERVER_URL E2B_SANDBOX_URL=$SERVER_URL node $E2E/peers/sdk.mjs, stdout: *all_ok}]}
  - {id: envd-rest-and-limits, steps: [{run: E2B_API_URL=$SERVER_URL E2B_SANDBOX_URL=$SERVER_URL $ABX_E2E_PEERS/venv/bin/python -B $E2E/peers/envd_rest.py, stdout: *all_ok}]}
