# list, logs and metrics.
shared:
  - &one [{run: abx create -d, creates: S}]
  - &coded [error-codes, {like: '^\[E\d{4}\] .+\n  Suggestion: .+\n$'}]
  - &usage [error-codes, {like: '^\[E0001\] .+\n  Suggestion: .+\n$'}]
  - &real
    same_setup: true
    setup:
      - run: |
          for n in 1 2 3 4; do
            curl -s -H "X-API-Key: $E2B_API_KEY" $SERVER_URL/sandboxes -d "{\"templateID\":\"base\",\"metadata\":{\"n\":\"$n\",\"path\":\"a/b c&中\"}}" | grep -o 'l[0-9a-f]\{20\}'
          done
        creates: S
      - {run: 'abx sandbox pause ${S##*[[:space:]]}'}
  - &logs
    faults:
      - request: /logs
        do:
          reply:
            status: 200
            body:
              logs:
                - {timestamp: '2026-01-02T03:04:05.678Z', line: '{"level":"debug","logger":"envd","message":"detail"}'}
                - {timestamp: '2026-01-02T03:04:06Z', line: '{"level":"info","logger":"processSvc","message":"started","pid":7,"traceID":"t","teamID":"u"}'}
                - {timestamp: '2026-01-02T03:04:07Z', line: '{"message":"it''s \"odd\"","level":"warn","a-b":{"z":[1,"x",null],"y":{}},"ok":true}'}
                - {timestamp: '2026-01-02T03:04:08Z', line: '{"level":"error","logger":"filesystem","message":"two\nlines\\"}'}
  - &sample {timestamp: '2026-01-02T03:04:05Z', timestampUnix: 1767323045, cpuUsedPct: 1.5, cpuCount: 2, memUsed: 134217728, memTotal: 536870912, memCache: 5, diskUsed: 1073741824, diskTotal: 8589934592}
  - &metrics
    setup: *one
    concurrent: [requests]
    faults: [{request: /metrics, do: {reply: {status: 200, body: [*sample, {<<: *sample, timestamp: '2026-01-02T03:04:10Z', cpuUsedPct: 0, memUsed: 1600000}]}}}]
cases:
  - {id: list-empty, run: $CLI sandbox list}
  - {id: list-empty-json, run: $CLI sandbox ls -f json}
  - {<<: *real, id: list, run: $CLI sandbox list}
  - {<<: *real, id: list-json, run: $CLI sandbox list --format json}
  - {<<: *real, id: list-ascending, run: $CLI sandbox list -o asc}
  - {<<: *real, id: list-descending, run: $CLI sandbox list --order desc}
  - {<<: *real, id: list-descending-json, run: $CLI sandbox list -o desc -f json}
  - {<<: *real, id: list-paused, run: $CLI sandbox list -s paused}
  - {<<: *real, id: list-two-states, run: '$CLI sandbox list --state running,paused'}
  - {<<: *real, id: list-limit, run: $CLI sandbox list -l 2}
  - {<<: *real, id: list-limit-not-reached, run: $CLI sandbox list --limit 50}
  - {<<: *real, id: list-limit-json, run: $CLI sandbox list -l 1 -f json, differs: {stderr: [defect 21, {has: [there are more]}]}}
  - {<<: *real, id: list-no-limit, run: $CLI sandbox list -l 0}
  - {<<: *real, id: list-template, run: $CLI sandbox list -t base}
  - {<<: *real, id: list-other-template, run: $CLI sandbox list --template other}
  - {<<: *real, id: list-started-after, run: $CLI sandbox list --started-after 2020-01-02T03:04:05+08:00}
  - {<<: *real, id: list-started-after-a-date, run: $CLI sandbox list --started-after 2999-01-02}
  - {<<: *real, id: list-started-after-local-time, run: $CLI sandbox list --started-after 2020-01-02T03:04}
  - {<<: *real, id: list-metadata, run: $CLI sandbox list -m n=2}
  - {<<: *real, id: list-metadata-pairs, run: '$CLI sandbox list --metadata " n = 1 ,path=a/b c&中"'}
  - {<<: *real, id: list-metadata-punctuation, run: "$CLI sandbox list -m \"k~!*()'=%+\""}
  - {id: list-pages, setup: [{run: seq 103 | xargs -P 4 -I. abx create -d, creates: S}], same_setup: true, run: $CLI sandbox list -l 102}
  - id: list-wide-text-and-ties
    run: $CLI sandbox list
    faults:
      - request: GET
        do:
          reply:
            status: 200
            body:
              - &row {sandboxID: b, templateID: t, alias: 数据分析, startedAt: '2026-01-02T04:00:00Z', endAt: '2026-11-22T16:05:09.5Z', state: running, cpuCount: 8, memoryMB: 512, envdVersion: 0.5.2, metadata: {键: 值}}
              - {<<: *row, sandboxID: a, alias: null, state: paused}
  - {id: list-bad-order, run: $CLI sandbox list -o sideways, differs: {stderr: *usage}}
  - {id: list-bad-date, run: $CLI sandbox list --started-after never, differs: {stderr: *usage}}
  - {id: list-status-is-no-option, run: $CLI sandbox list --status running, differs: {stderr: *usage}}
  - {id: list-option-lacks-its-value, run: $CLI sandbox list --limit, differs: {stderr: *usage}}
  - {id: list-bad-limit, run: $CLI sandbox list -l abc, differs: {requests: [defect 21, ''], stdout: [defect 21, ''], stderr: *usage, status: [defect 21, '1']}}
  - {id: list-negative-limit, run: $CLI sandbox list -l -1, differs: {stdout: [defect 21, ''], stderr: *usage, status: [defect 21, '1']}}
  - {id: list-half-a-filter, run: '$CLI sandbox list -m a=1,b', differs: {requests: [defect 12, ''], stdout: [defect 12, ''], stderr: *usage, status: [defect 12, '1']}}
  - {id: list-value-with-equals, run: $CLI sandbox list -m k=x=y, differs: {requests: [defect 12, {has: ['metadata=k=x%253Dy']}]}}

  - {<<: *logs, id: logs, run: $CLI sandbox logs sbx-abc | sed -E 's/\x1b.\w\w?m//g'}
  - {<<: *logs, id: logs-colours, run: $CLI sandbox logs sbx-abc, differs: {stdout: [defect 20, {has: [started], lacks: ["\e"]}]}}
  - {<<: *logs, id: logs-debug, run: $CLI sandbox lg sbx-abc --level debug | sed -E 's/\x1b.\w\w?m//g'}
  - {<<: *logs, id: logs-warnings, run: $CLI sandbox logs sbx-abc --level WARN | sed -E 's/\x1b.\w\w?m//g'}
  - {<<: *logs, id: logs-errors, run: $CLI sandbox logs sbx-abc --level Error --format JSON}
  - {<<: *logs, id: logs-json, run: $CLI sandbox logs sbx-abc --format json}
  - {<<: *logs, id: logs-loggers, run: '$CLI sandbox logs sbx-abc --format json --loggers proc,file'}
  - {<<: *logs, id: logs-loggers-bare, run: $CLI sandbox logs sbx-abc --loggers --format json}
  - {<<: *logs, id: logs-all-filtered, run: $CLI sandbox logs sbx-abc --loggers none}
  - {id: logs-of-a-real-sandbox, setup: [{run: abx create -d, creates: S}, {run: abx exec $S true}], same_setup: true, run: $CLI sandbox logs $S --format json}
  - {id: logs-none, run: $CLI sandbox logs sbx-abc, faults: &no_logs [{request: /logs, do: {reply: {status: 200, body: {logs: []}}}}]}
  - {id: logs-unknown, run: $CLI sandbox logs sbx-absent, differs: {stderr: *coded}}
  - {id: logs-bad-level, run: $CLI sandbox logs sbx-abc --level loud, differs: {stderr: *usage}}
  - {id: logs-bad-format, run: $CLI sandbox logs sbx-abc --format yaml, differs: {stderr: *usage}}
  - {<<: *logs, id: logs-follow-closed, run: $CLI sandbox logs sbx-abc -f | sed -E 's/\x1b.\w\w?m//g', concurrent: [requests], differs: {stderr: [defect 19, '']}}
  - {id: logs-follow-not-found, run: $CLI sandbox logs sbx-abc --follow, faults: *no_logs, concurrent: [requests], differs: {stderr: [defect 19, '']}}

  - {<<: *metrics, id: metrics, run: $CLI sandbox metrics $S}
  - {<<: *metrics, id: metrics-json, run: $CLI sandbox mt $S --format Json}
  - {<<: *metrics, id: metrics-follow-paused, setup: [{run: abx create -d, creates: S}, {run: abx sandbox pause $S}], run: $CLI sandbox metrics $S -f}
  - {<<: *metrics, id: metrics-none, run: $CLI sandbox metrics $S, faults: [{request: /metrics, do: {reply: {status: 200, body: []}}}]}
  - id: metrics-one-core
    <<: *metrics
    run: $CLI sandbox metrics $S
    faults: [{request: /metrics, do: {reply: {status: 200, body: [{<<: *sample, cpuCount: 1}]}}}]
    differs: {stdout: [defect 20, {has: ['1 Core |']}]}
  - {id: metrics-bad-format, run: $CLI sandbox metrics sbx-abc --format yaml, differs: {stderr: *usage}}
