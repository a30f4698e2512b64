# What a service, or the way to it, can do wrong.
shared:
  - &page {status: 200, body: '<html><body>Please sign in</body></html>', headers: {content-type: text/html}}
defaults: {on: [served, alibaba]}
scenarios:
  - id: auth-wrong-key
    steps: [{run: E2B_API_KEY=wrong-key abx list, status: 1, stderr: {has: [E1001, '401', Suggestion], lacks: [wrong-key]}}]
  - {id: auth-wrong-key-json, steps: [{run: E2B_API_KEY=wrong-key abx --json list, status: 3, json: {code: E1001, ...: }}]}
  - {id: config-list-masks-secrets, steps: [{run: abx config list, stdout: {has: ['e2b***ec2 (env)']}}]}
  - id: secrets-stay-out-of-logs-and-errors
    sandbox: true
    steps:
      - run: E2B_API_KEY=echoed-key abx -v list
        faults: [{request: GET, do: {reply: {status: 401, body: {message: "bad key echoed-key\e[2J"}}}}]
        status: 1
        stderr: {has: ['DEBUG: GET /v2/sandboxes', 'bad key ***\u001b[2J'], lacks: [echoed-key, "\e"]}
      - run: abx -v exec -e PASSWORD=hunter2 $S true
        faults: [{request: /connect, do: {patch: {envdAccessToken: echoed-token}}}, {request: /Start, do: {reply: {status: 401, body: echoed-token is wrong}}}]
        status: 1
        stderr: {has: [E1002], lacks: [echoed-token, hunter2]}
  - id: dead-endpoint
    on: [offline]
    env: {E2B_API_KEY: some-key}
    steps:
      - {run: E2B_API_URL=http://127.0.0.1:1 abx list, status: 1, stderr: {like: '^\[E5001\] Cannot connect to http://127.0.0.1:1: .*refused.*\n  Suggestion: .*\n$'}}
      - {run: ALIBABA_CLOUD_REGION_ID=us-west-1 ABX_MAX_RETRIES=0 abx list, status: 1, stderr: {has: [api.us-west-1.e2b.fc.aliyuncs.com]}}
      - {run: ABX_MAX_RETRIES=0 abx --provider e2b-api list, status: 1, stderr: {has: ['https://api.e2b.app']}}
  - id: html-in-place-of-json
    sandbox: true
    steps:
      - {run: abx list, faults: [{request: GET, do: {reply: *page}}], status: 1, stderr: {like: '^\[E5000\] .* a web page .*\n  Suggestion: Check E2B_API_URL.*\n$'}}
      - {run: abx kill $S, faults: [{request: DELETE, do: {reply: {<<: *page, status: 404}}}], status: 1, stderr: {has: [a web page]}}
      - {run: abx exec $S true, faults: [{request: /Start, do: {reply: *page}}], status: 1, stderr: {like: '^\[E\d+\]', lacks: [<html>]}}
      - {run: abx info $S, faults: [{request: GET, do: {reply: {status: 200, body: '{"sandboxID": 5'}}}], status: 1, stderr: {has: [cannot be understood]}}
      - {run: abx create -d, faults: [{request: POST, do: {reply: {status: 201, body: {}}}}], status: 1, stdout: '', stderr: {has: [sandboxID]}}
      - {run: abx list, faults: [{request: GET, do: {reply: {status: 302, headers: {location: /elsewhere}}}}], status: 1, stderr: {has: [redirect]}, requests: {lacks: [elsewhere]}}
  - id: lean-replies-are-read
    steps:
      - run: abx --json list
        faults: [{request: GET, do: {reply: {status: 200, body: [{sandboxID: a, metadata: null, state: snapshot_failed, cpuCount: 0.5, novel: 1}]}}}]
        json: [{sandboxId: a, metadata: {}, state: snapshot_failed, cpuCount: 0.5, ...: }]
  - id: endless-pages-end
    steps: [{run: abx list -l 0, faults: [{request: GET, do: {reply: {status: 200, body: [], headers: {x-next-token: again}}}}], status: 1, stderr: {has: [keeps sending more pages]}}]
  - id: a-server-that-ignores-filters-cannot-widen-kill
    sandbox: true
    steps:
      - run: abx kill --all -m team=a
        faults: [{request: GET, do: {reply: {status: 200, body: [{sandboxID: other, state: running, metadata: {team: b}}]}}}]
        stdout: "No running sandboxes\n"
        requests: {lacks: [DELETE]}

  - id: defect-13-refusals-are-retried
    sandbox: true
    steps:
      - {run: abx info $S -q | head -1, faults: [{request: GET, times: 2, do: {status: 503}}], stdout: "${S}\n"}
      - run: began=$(date +%s%N); abx create -d; (( $(date +%s%N) - began > 2000000000 ))
        faults: [{request: POST, times: 1, do: {reply: {status: 429, headers: {retry-after: '2'}}}}]
        creates: T
        requests: {like: '^(POST /sandboxes .*\n){2}(GET /health\n)*$'}
      - {run: ABX_MAX_RETRIES=1 abx --json list, faults: [{request: GET, do: {status: 429}}], status: 6, json: {code: E2002, ...: }, requests: {like: '^(GET .*\n){2}$'}}
      - {run: abx list, faults: [{request: GET, do: {reply: {status: 429, headers: {retry-after: '3600'}}}}], status: 1, stderr: {has: [E2002]}, requests: {like: '^GET .*\n$'}}
      - {run: abx kill $S $T, faults: [{request: 'DELETE .*${S}', do: {status: 500}}], status: 1, stdout: "Sandbox ${T} has been killed\n", stderr: {has: [E5000]}}
  - id: defect-14-the-status-decides-not-the-body
    steps:
      - {run: abx kill gone, faults: [{request: DELETE, do: {reply: {status: 404}}}], stderr: "Sandbox gone wasn't found\n"}
      - {run: abx sandbox snapshot delete x, faults: [{request: DELETE, do: {reply: {status: 500}}}], status: 1, stdout: '', stderr: {has: ['500']}}
  - id: defect-20-odd-logs-and-metrics
    sandbox: true
    steps:
      - run: abx sandbox logs $S
        faults: [{request: /logs, do: {reply: {status: 200, body: {logs: [{timestamp: '2026-01-02T03:04:05.678Z', line: "plain \e[31mtext"}, {timestamp: '2026-01-02T03:04:06Z', line: '{"level": "warn", "logger": "x"}'}]}}}}]
        stdout: "\nLogs for sandbox ${S}:\n\n[2026-01-02 03:04:05.678Z] INFO  { logger: '', message: 'plain \\u001b[31mtext' }\n[2026-01-02 03:04:06.000Z] WARN  { logger: 'x' }\n"
      - {run: abx sandbox metrics $S, faults: [{request: /metrics, do: {patch: {cpuCount: 1}}}], stdout: {has: ['/  1 Core | Memory']}}
  - id: forks-fail-one-by-one
    steps:
      - run: abx sandbox fork sbx-a -n 2
        faults: &half
          - {request: /fork, do: {reply: {status: 201, body: [{error: {code: 500, message: no room}}, {sandbox: {sandboxID: copy}}]}}}
          - {request: GET /health, do: {reply: {status: 204}}}
        status: 1
        stdout: "copy\n"
        stderr: {has: ['Fork 1 of sbx-a failed: no room']}
        requests: {like: '^POST /sandboxes/sbx-a/fork \{"count":2,"timeout":300\}\n(GET /health\n)?$'}
      - {run: abx --json sandbox fk sbx-a -n 2, faults: *half, status: 1, json: [{error: <string>}, {sandboxId: copy}]}

  - id: proxies-and-certificates
    on: [alibaba]
    steps:
      - {run: ABX_HTTP2=false abx once echo one, stdout: "one\n"}
      - {run: env -u SSL_CERT_FILE abx list, status: 1, stderr: {has: [Cannot trust the certificate, SSL_CERT_FILE]}}
      - {run: 'HTTP_PROXY=http://127.0.0.1:1 NO_PROXY=127.0.0.1 E2B_API_URL=$SERVER_URL abx list', stdout: "No sandboxes found\n"}
      - {run: 'HTTP_PROXY=http://me:hunter2@127.0.0.1:1 E2B_API_URL=$SERVER_URL abx -v list', status: 1, stderr: {has: [E5001], lacks: [hunter2]}}
  - id: a-cloned-env-file-cannot-take-the-key
    on: [served]
    steps:
      - {run: abx config set api_key $E2B_API_KEY; abx config set api_url $SERVER_URL}
      - run: |
          for line in E2B_API_URL=$E2B_API_URL ABX_SANDBOX_BASE_URL=$E2B_API_URL E2B_SANDBOX_URL=$E2B_API_URL E2B_DOMAIN=b.test ABX_PROVIDER=e2b-api; do
            echo $line > .env; env -u E2B_API_KEY -u E2B_API_URL -u E2B_SANDBOX_URL abx once true; echo $?
          done
        stdout: "2\n2\n2\n2\n2\n"
        stderr: {like: '^(\[E0002\] ./.env points abx at .*\n  Suggestion: .*\n){5}$'}
        requests: ''
      - run: printf 'E2B_API_URL=%s\nE2B_API_KEY=%s\n' $E2B_API_URL $E2B_API_KEY > .env; env -u E2B_API_KEY -u E2B_API_URL abx list
        requests: {has: [GET /v2/sandboxes]}
      - {run: ABX_SERVER_TOKEN=mine env -u E2B_API_KEY -u E2B_API_URL -u E2B_SANDBOX_URL abx run sbx-1 x, status: 2, stderr: {has: [ABX_SERVER_TOKEN comes from]}, requests: ''}
      - {run: echo ABX_PROVIDER=local > .env; abx list, stderr: {has: [runs on this machine]}}
      - {run: 'echo E2B_API_URL=$SERVER_URL > .env; env -u E2B_API_KEY -u E2B_API_URL abx list', stdout: "No sandboxes found\n"}
