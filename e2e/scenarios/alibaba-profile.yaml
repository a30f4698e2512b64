# Self-tests of the Alibaba profile: each shows, with curl, one way in which it differs from E2B.
defaults:
  on: [alibaba]
  needs: [curl]
  sandbox: true
  env:
    # `api METHOD PATH [BODY]` and `envd PATH [BODY]` print the body and then the status.
    TOOLS: |
      ask() { curl -s -w ' %{http_code}\n' "$@"; }
      api() { ask -X "$1" -H "X-API-KEY: $E2B_API_KEY" "https://api.$E2B_DOMAIN$2" ${3:+-d "$3"}; }
      field() { grep -o "\"$1\":\"[^\"]*" | head -1 | cut -d'"' -f4; }
      left() { echo $(( ($(date -d $(api GET /sandboxes/$1 | field endAt) +%s) - $(date +%s) + 15) / 30 * 30 )); }
      TOKEN="X-Access-Token: $(api GET /sandboxes/$S | field envdAccessToken)" ENVD=https://49983-$S.$E2B_DOMAIN
      envd() { ask -H "$TOKEN" -H "Content-Type: ${KIND:-application/json}" "$ENVD$1" -d "${2:-{\}}"; }
      start() { KIND=application/connect+json envd /process.Process/Start "{\"process\": {$1}}" | tr -cd '[:print:]\n'; }
scenarios:
  - id: create-has-a-prefixed-id-and-few-fields
    strays: 1
    steps:
      - run: eval "$TOOLS"; api POST /sandboxes '{"templateID":"base"}' | sed 's/ 201$//'
        json: {sandboxID: <string>, templateID: base, envdAccessToken: <string>, envdVersion: 0.5.2, clientID: <string>}
        stdout: {has: ['"sbx-']}
  - id: a-new-sandbox-is-listed-late-and-answers-502-at-first
    strays: 1
    steps:
      - run: |
          eval "$TOOLS"; new=$(api POST /sandboxes '{"templateID":"base"}' | field sandboxID)
          api GET /v2/sandboxes | grep -c $new
          for n in 1 2 3; do ask -o /dev/null https://49983-$new.$E2B_DOMAIN/health; done
          sleep 1.3; api GET /v2/sandboxes | grep -c $new
        stdout: "0\n 502\n 502\n 204\n1\n"
  - id: the-successor-reports-a-later-envd-and-pauses-for-anyone
    on: [alibaba-sandbox]
    steps:
      - run: eval "$TOOLS"; api GET /sandboxes/$S | field envdVersion; KIND=application/proto envd /process.Process/List | tail -c 4; api POST /sandboxes/$S/pause
        stdout: "0.6.2\n415\n 204\n"
  - id: a-request-over-32-mib-is-refused
    steps:
      - run: |
          eval "$TOOLS"
          for size in 31M 33M; do head -c $size /dev/zero | ask -H "$TOKEN" -F file=@- "$ENVD/files?path=/tmp/big"; done
        stdout: {like: '^.* 201\n.*EntityTooLarge.* 400\n$'}
  - id: no-keepalive-is-sent
    steps:
      - run: |
          eval "$TOOLS"
          sleeper() { curl -s -H "$TOKEN" -H 'Content-Type: application/connect+json' -H 'Keepalive-Ping-Interval: 1' "$@" --data-binary @-; }
          request() { printf '\0\0\0\0\052{"process":{"cmd":"sleep","args":["1.5"]}}'; }
          request | sleeper -H "E2b-Sandbox-Id: ${S#sbx-}" -H 'E2b-Sandbox-Port: 49983' $SERVER_URL/process.Process/Start | grep -ao 'keepalive\|"end"' | uniq | xargs
          request | sleeper $ENVD/process.Process/Start | grep -ao 'keepalive\|"end"' | xargs
        stdout: "keepalive end\nend\n"
  - id: the-account-has-two-teams
    sandbox: false
    needs: [peers]
    steps: [{run: $ABX_E2E_PEERS/venv/bin/python -I $E2E/peers/management_sdk.py teams, stdout: "team-other\nteam-cn-hangzhou\n"}]
  - id: v2-create-and-connect-are-missing
    steps: [{run: 'eval "$TOOLS"; api POST /v2/sandboxes "{}"; api POST /v2/sandboxes/$S/connect "{}"', stdout: {like: '^(.* 404\n){2}$'}}]
  - id: a-bearer-key-works
    steps: [{run: 'eval "$TOOLS"; ask -H "Authorization: Bearer $E2B_API_KEY" https://api.$E2B_DOMAIN/sandboxes', stdout: {has: ['${S}', ' 200']}}]
  - {id: status-is-ignored, steps: [{run: 'eval "$TOOLS"; api GET "/v2/sandboxes?status=paused"', stdout: {has: ['${S}']}}]}
  - id: get-adds-the-account-and-names-no-domain
    steps: [{run: 'eval "$TOOLS"; api GET /sandboxes/$S', stdout: {has: [accountID, userID, envdAccessToken], lacks: ['"domain"']}}]
  - id: lifetimes-are-rounded
    steps:
      - run: eval "$TOOLS"; for n in 1 9999999; do api POST /sandboxes/$S/timeout "{\"timeout\":$n}"; left $S; done; api POST /sandboxes/$S/timeout '{"timeout":0}'
        stdout: {like: '^ 204\n60\n 204\n604800\n.* 400\n$'}
      - {run: "eval \"$TOOLS\"; api POST /sandboxes '{\"templateID\":\"base\",\"timeout\":0}' | field sandboxID", creates: T}
      - {run: eval "$TOOLS"; left $T, stdout: "300\n"}
  - id: pause-is-refused-in-two-shapes
    steps: [{run: 'eval "$TOOLS"; api POST /sandboxes/$S/pause; api POST /sandboxes/$S/pause', stdout: {like: '^.*pauseSession is not enabled.* 403\n.*code: 403.* 400\n$'}}]
  - id: connect-and-resume-wake-with-201
    allowlisted: true
    steps:
      - run: eval "$TOOLS"; for step in pause connect connect pause resume; do api POST /sandboxes/$S/$step '{}' | tail -c 4; done
        stdout: "204\n201\n200\n204\n201\n"
  - id: auto-pause-needs-the-allowlist-and-ten-minutes
    allowlisted: true
    steps:
      - {run: abx create -d --lifecycle.ontimeout pause, status: 1, stderr: {has: [enableAutoPause requires snapshot]}}
      - {run: abx create -d --lifecycle.ontimeout pause --timeout 600, creates: T}
  - id: snapshots-are-refused
    steps: [{run: 'eval "$TOOLS"; api POST /sandboxes/$S/snapshots "{}"; api GET /snapshots', stdout: {like: '^(.*does not support snapshot.*\n){2}$'}}]
  - id: snapshots-have-full-names-and-a-state-of-their-own
    allowlisted: true
    steps:
      - {run: "eval \"$TOOLS\"; api POST /sandboxes/$S/snapshots '{\"name\":\"n\"}'; api GET /sandboxes/$S | field state", stdout: {has: ['["team/n:default"]', "\nsnapshotting\n"]}}
      - {run: abx sandbox snapshot delete team/n:default, stdout: {has: [has been deleted]}}
  - id: network-rules-are-partly-refused
    steps: [{run: "eval \"$TOOLS\"; api PUT /sandboxes/$S/network '{\"denyOut\":[]}'; api PUT /sandboxes/$S/network '{\"rules\":{}}'", stdout: {like: '^ 204\n.* 400\n$'}}]
  - {id: logs-are-empty, steps: [{run: 'eval "$TOOLS"; api GET /sandboxes/$S/logs', stdout: "{\"logs\":[],\"logEntries\":[]} 200\n"}]}
  - id: metrics-come-once-a-minute-with-no-disk
    steps: [{run: abx sandbox metrics $S >/dev/null; sleep 1.1; abx --json sandbox metrics $S, json: [{diskTotal: 0, ...: }]}]
  - id: template-rows-have-no-alias-or-status
    steps: [{run: 'eval "$TOOLS"; api GET /templates', stdout: {has: [aliases, buildStatus], lacks: ['"alias"', '"status"']}}]
  - id: volumes-teams-and-keys-are-not-offered
    steps: [{run: 'eval "$TOOLS"; for path in volumes teams api-keys; do api GET /$path; done', stdout: {like: '^(.* 404\n){3}$'}}]
  - id: there-is-no-shared-sandbox-host
    steps: [{run: 'eval "$TOOLS"; ask $ENVD/health; ask -H "E2b-Sandbox-Id: $S" https://sandbox.$E2B_DOMAIN/health', stdout: {like: '^ 204\n.* 404\n$'}}]

  - {id: close-stdin-is-missing, steps: [{run: eval "$TOOLS"; envd /process.Process/CloseStdin, stdout: "404 page not found 404\n"}]}
  - id: process-ids-are-not-the-systems
    steps:
      - {run: abx exec -b $S sleep 100 2>&1, save: PID}
      - {run: abx exec $S kill -0 $PID, status: 1, stderr: {has: [No such process]}}
  - id: any-pid-takes-a-signal-but-a-flat-one-is-not-found
    steps:
      - run: |
          eval "$TOOLS"; envd /process.Process/SendSignal '{"process":{"pid":99999},"signal":"SIGNAL_SIGTERM"}'; envd /process.Process/SendSignal '{"pid":1}'
        stdout: {like: '^\{\} 200\n.*process not found.* 404\n$'}
  - id: start-fails-with-500-before-any-stream
    steps: [{run: "eval \"$TOOLS\"; start '\"cmd\":\"absent\"'; start '\"cmd\":\"true\",\"user\":\"user\"'", stdout: {like: '^(\{.*failed to start.* 500\n){2}$'}}]
  - id: a-bare-request-works-and-the-end-says-exited
    steps:
      - run: eval "$TOOLS"; start '"cmd":"sh","args":["-c","exit ${A:-0}${B:-0}"],"envs":{"A":"1"},"envVars":{"B":"2"}'
        stdout: {has: ['{"end":{"exitCode":10,"exited":true,"status":"exited"}}']}
  - {id: only-json-is-served, steps: [{run: eval "$TOOLS"; KIND=application/proto envd /process.Process/List, stdout: {has: [' 415']}}]}
  - id: errors-come-in-three-shapes
    steps:
      - run: eval "$TOOLS"; for n in 1 2 3; do envd /filesystem.Filesystem/Stat '{"path":"/absent"}'; done
        stdout: {like: '^\{"error":\{"code".* 404\n\{"error":".* 404\n\{"code".* 404\n$'}
  - id: types-are-numbers-and-sizes-either
    steps:
      - run: abx exec $S 'mkdir d; printf 1 > one; printf 0123456789 > ten'; eval "$TOOLS"; envd /filesystem.Filesystem/ListDir '{"path":"/home/user"}'
        stdout: {has: ['"type":1', '"type":2', '"size":1,', '"size":"10"']}
  - {id: a-missing-directory-lists-as-empty, steps: [{run: "eval \"$TOOLS\"; envd /filesystem.Filesystem/ListDir '{\"path\":\"/absent\"}'", stdout: "{} 200\n"}]}
  - id: uploads-are-multipart-and-201
    steps:
      - run: eval "$TOOLS"; echo x | ask -H "$TOKEN" -F file=@- "$ENVD/files?path=/tmp/a/b&username=user"; KIND=application/octet-stream envd '/files?path=/tmp/c'
        stdout: {like: '^.* 201\n.* 400\n$'}
  - id: a-stream-fails-on-a-used-connection
    steps:
      - run: |
          eval "$TOOLS"
          ask -H "$TOKEN" $ENVD/health --next -s -w ' %{http_code}\n' -H "$TOKEN" -H 'Content-Type: application/connect+json' -d '{"process":{"cmd":"true"}}' $ENVD/process.Process/Start
        stdout: {like: '^ 204\n.* 500\n$'}
  # docs/guides/alibaba-cloud.md. The rest of it is in publish.yaml.
  - id: getting-started
    on: [alibaba, alibaba-sandbox]
    sandbox: false
    needs: [/usr/bin/python3]
    steps:
      - {run: abx config set sandbox_api_key $E2B_API_KEY}
      - {run: E2B_API_KEY= abx doctor, stdout: {like: 'ok +endpoint'}}
      - {run: E2B_API_KEY= abx once -t base -- python3 -c 'print(6 * 7)', stdout: "42\n"}
      - {run: abx up dev --timeout 1800, creates: S}
      - {run: mkdir site; echo hi > site/index.html; abx upload dev ./site site, stdout: {has: [Uploaded]}}
      - {run: abx job start --cwd site dev -- python3 -m http.server 8000, save: J}
      - {run: 'curl -sf $(abx url dev 8000)', within: 20, stdout: "hi\n"}
      - {run: abx kill dev, stdout: {has: [has been killed]}}
