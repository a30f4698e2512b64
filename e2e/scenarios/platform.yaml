# The routes and fields of E2B's platform API that its CLI does not use, and the commands that are bound to them.
shared:
  - &done {status: success, message: <string>}
  - &nothing_sent ''
defaults:
  on: [served]
  needs: [curl]
  sandbox: true
  env:
    API: 'api() { curl -s -H "X-API-Key: $E2B_API_KEY" -X $1 -w " %{http_code}\n" $SERVER_URL$2 "${@:3}"; }'
    BOOT: cat /proc/sys/kernel/random/boot_id
scenarios:
  - id: stop-and-reboot
    on: [local-root, local-user]
    steps:
      - {run: abx exec $S "$BOOT | tee first", save: FIRST, stdout: {like: '^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\n$'}}
      - {run: abx --json sandbox stop $S, json: *done}
      - {run: abx sandbox stop $S, status: 1, stderr: {has: [paused]}}
      - {run: abx exec $S "$BOOT | cat first - | uniq | tee second | wc -l", stdout: "2\n"}
      - {run: abx job start $S sleep 600 && abx sandbox pause $S}
      - {run: abx --json sandbox reboot $S, json: *done}
      - {run: abx exec $S "$BOOT | cat second - | sort -u | wc -l; cat /proc/*/comm | grep -c sleep; true", stdout: "3\n0\n"}
  - id: incoming-traffic-of-a-plain-users-sandbox
    on: [local-user]
    sandbox: false
    steps:
      - run: |
          abx -q serve --port 0 > exports & trap "kill $!" EXIT; until [ -s exports ]; do sleep 0.05; done
          . ./exports; SERVER_URL=$E2B_API_URL; eval "$API"
          api POST /sandboxes -d '{"templateID": "base", "network": {"allowPublicTraffic": false, "exposeLocalhostPorts": false}}' > created
          S=$(grep -oP 'sandboxID":"\K\w+' created) token="e2b-traffic-access-token: $(grep -oP 'trafficAccessToken":"\K\w+' created)"
          abx upload $S $E2E/peers/header_server.py . >/dev/null
          for address in '0.0.0.0 8000' '127.0.0.1 8001'; do
            abx job start $S python3 header_server.py $address >/dev/null
            until abx exec $S curl -so /dev/null localhost:${address#* }; do sleep 0.1; done
          done
          status() { curl -so /dev/null -w '%{http_code}\n' -H "Host: $1-$S.localhost" "${@:2}" $SERVER_URL; }
          status 8000; status 8000 -H "$token"; status 8001 -H "$token"
          abx exec $S "curl -so /dev/null -w '%{http_code}\n' localhost:49983/envs"; abx kill $S >/dev/null
        stdout: "403\n200\n502\n401\n"
  - id: a-retention-ends
    on: [local-root, local-user]
    env:
      # The least retention that the API takes is an hour.
      SHORTEN: 'shorten() { sed -i "s/\"retention\":3600/\"retention\":$2/" ~/.abx/local/sandboxes/$1/record.json; }'
    steps:
      - {run: abx create --detach, creates: T}
      - {run: abx create --detach, creates: KEPT}
      - {run: abx --json sandbox retention $S 3600, json: *done}
      - {run: for id in $T $KEPT; do abx sandbox retention $id 3600; done; abx sandbox retention $KEPT --forever; for id in $S $T $KEPT; do abx sandbox stop $id; done}
      - {run: abx -q list --state paused | wc -l, stdout: "3\n"}
      # With only its files, it goes at the next look. With its memory, its supervisor deletes it unasked.
      - {run: eval "$SHORTEN"; shorten $S 0; shorten $KEPT 0; abx info $S, status: 1, stderr: {has: [E2009]}}
      - {run: eval "$SHORTEN"; abx sandbox resume $T; abx sandbox stop $T; shorten $T 3; abx sandbox resume $T; abx sandbox pause $T}
      - {run: ls ~/.abx/local/sandboxes, within: 20, stdout: "${KEPT}\n"}
      - {run: abx sandbox retention $KEPT 60, status: 2, stderr: {has: ['3600']}}
  - id: refresh-never-shortens-or-wakes
    env: {MINUTES: 'echo $((($(date +%s -d "$(abx --json info $S | grep -oP "endAt\": \"\K[^\"]*")") - $(date +%s) + 30) / 60))'}
    steps:
      - {run: abx --json sandbox refresh $S 1200, json: *done, requests: {has: ['/refreshes {"duration":1200}']}}
      - {run: abx sandbox refresh $S 60 >/dev/null; eval "$MINUTES", stdout: "20\n"}
      - {run: abx sandbox pause $S; abx sandbox refresh $S 60, status: 1, stderr: {has: [paused]}}
  - id: logs-and-usage
    steps:
      - {run: abx exec $S true; abx exec $S false; abx --json sandbox search-logs $S ended --limit 1, json: [{timestamp: <string>, level: info, message: Process ended, fields: {status: exit status 1, ...: 0}}]}
      - {run: abx sandbox search-logs $S started | cut -d ' ' -f 2-5, stdout: "INFO  Sandbox started\nINFO  Process started\nINFO  Process started\n"}
      - {run: abx sandbox search-logs $S started --level warn, stdout: "No entries.\n"}
      - {run: 'eval "$API"; api GET "/v2/sandboxes/$S/logs?direction=backward&cursor=1"; api GET "/v2/sandboxes/$S/logs?level=loud" | tail -c 4', stdout: "{\"logs\":[]} 200\n400\n"}
      - {run: 'abx --json sandbox usage $S,absent', within: 20, json: [{sandboxId: '${S}', memTotal: <number>, ...: 0}]}
      - {run: abx -q sandbox usage $S, stdout: {like: '^l\w+\t[\d.]+\t\d+ / \d+\t\d+ / \d+\n$'}}
      - {run: abx sandbox pause $S >/dev/null; abx sandbox usage $S, stdout: "None of them runs.\n"}
  - id: secret-info
    sandbox: false
    steps:
      - {run: echo hunter2 | abx -q secret set key >/dev/null; abx --json secret info key, json: {name: key, secretId: <string>, currentVersion: 1, updatedAt: <string>}}
      - {run: abx secret delete key; abx secret info key, status: 4, stderr: {has: [abx secret list]}}
  - id: team-metrics
    sandbox: false
    steps:
      - run: abx --json team metrics t1 --start 5 --end 9
        faults: [{request: /teams/, do: {reply: {status: 200, body: [{timestampUnix: 7, concurrentSandboxes: 3, sandboxStartRate: 0.5}]}}}]
        json: [{timestamp: '1970-01-01T00:00:07.000Z', concurrentSandboxes: 3, sandboxStartRate: 0.5}]
        requests: {has: ['GET /teams/t1/metrics?end=9&start=5']}
      - run: abx --json team peak t1 sandbox_start_rate --start 5 --end 9
        faults: [{request: /teams/, do: {reply: {status: 200, body: {timestampUnix: 7, value: 2.5}}}}]
        json: {timestamp: '1970-01-01T00:00:07.000Z', value: 2.5}
        requests: {has: ['GET /teams/t1/metrics/max?end=9&metric=sandbox_start_rate&start=5']}
      - {run: abx team metrics t1, status: 1, stderr: {has: [E8004]}}
  - id: no-field-is-ignored
    steps:
      - run: |
          eval "$API"
          while read -r method path body; do api $method $path -d "$body" | sed -E 's/.*"message":"(Invalid |[^`]*`)([^ `]*).* /\2 /'; done <<END
          POST /sandboxes {"templateID": "base", "gpu": 1}
          POST /sandboxes {"templateID": "base", "network": {"allowIn": false}}
          POST /sandboxes {"templateID": "base", "autoPauseMemory": false}
          POST /sandboxes {"templateID": "base", "pausedRetentionSeconds": 5}
          POST /sandboxes {"templateID": "base", "iam": {"tokens": {"a": {}}}}
          PUT /sandboxes/$S/network {"allowPublicTraffic": false}
          PUT /sandboxes/$S/network {"rules": {"a.test": [{"transform": {"headers": {"x": "\${e2b.identity.tokens.a}"}}}]}}
          POST /sandboxes/$S/pause {"disk": false}
          POST /sandboxes/$S/refreshes {"duration": 3601}
          END
          api POST /sandboxes -H 'Idempotency-Key: UPPER' -d '{"templateID": "base"}' | tail -c 4
          for n in 1 2; do api POST /sandboxes/$S/snapshots -H 'Idempotency-Key: once'; done | uniq | wc -l
        stdout: |
          gpu 400
          network.allowIn 400
          autoPauseMemory 400
          pausedRetentionSeconds 400
          iam 501
          allowPublicTraffic 400
          iam 501
          disk 400
          duration 400
          400
          1
      - {run: abx sandbox snapshot delete $(abx -q sandbox snapshot list | cut -f 1)}
  - id: a-service-gets-the-newer-fields
    sandbox: false
    steps:
      - run: |
          abx -q --provider e2b-api serve --port 0 > exports & trap "kill $!" EXIT; until [ -s exports ]; do sleep 0.05; done
          . ./exports; SERVER_URL=$E2B_API_URL; eval "$API"
          id=$(api POST /v2/sandboxes -d '{"templateID": "base", "memoryMB": 256, "pausedRetentionSeconds": 7200}' | grep -oP 'sandboxID":"\K\w+')
          api POST /sandboxes/$id/pause; api POST /v2/sandboxes/$id/connect -d '{"memory": false, "memoryMB": 384}' | tail -c 4
          api PUT /sandboxes/$id/paused-retention -d '{"pausedRetentionSeconds": 3600}'
          api GET /sandboxes/$id | grep -o '"memoryMB":[0-9]*\|"pausedRetentionSeconds":[0-9]*' | xargs; api DELETE /sandboxes/$id
        stdout: " 204\n201\n 204\nmemoryMB:384 pausedRetentionSeconds:3600\n 204\n"
  - id: alibaba-is-not-asked-for-what-it-lacks
    on: [alibaba, alibaba-sandbox]
    sandbox: false
    steps:
      - run: |
          while read -r line; do abx $line 2>&1 </dev/null | grep -c 'E8004.*does not offer'; done <<END | xargs
          sandbox stop named
          sandbox reboot named
          sandbox retention named 3600
          sandbox refresh named 60
          sandbox search-logs named text
          sandbox usage named
          secret info key
          secret list
          secret set key
          secret delete key
          team metrics t1
          team peak t1
          END
        status: 1
        stdout: "1 1 1 1 1 1 1 1 1 1 1 1\n"
        requests: *nothing_sent
      - run: |
          abx -q serve --port 0 > exports & trap "kill $!" EXIT; until [ -s exports ]; do sleep 0.05; done
          . ./exports; SERVER_URL=$E2B_API_URL; eval "$API"
          {
            for field in '"cpuCount": 2' '"memoryMB": 512' '"pausedRetentionSeconds": 3600' '"autoPause": true, "autoPauseMemory": false' \
              '"mcp": {}' '"iam": {"tokens": {"a": {}}}' '"network": {'{'"maskRequestHost": "a"','"httpsPorts": [1]','"exposeLocalhostPorts": false'}'}' \
              '"network": {'{'"rules": {"a.test": []}','"dnsServers": []','"egressProxy": {"address": "a:1"}'}'}'; do
              api POST /sandboxes -d "{\"templateID\": \"base\", $field}"
            done
            for field in '"memory": false' '"requireHealthyGuest": true'; do api POST /sandboxes/sbx-1/pause -d "{$field}"; done
          } | grep -c ' 501$'
        stdout: "14\n"
        requests: *nothing_sent
