# Rules for every command, and the self-tests of the harness.
shared:
  - &one [{run: abx create -d, creates: S}]
  - &coded [error-codes, {like: '^\[E\d{4}\] .+\n  Suggestion: .+\n$'}]
  - &usage [error-codes, {like: '^\[E0001\] .+\n  Suggestion: .+\n$'}]
cases:
  - {id: version, run: $CLI -V, differs: {stdout: [own-version, "0.3.0\n"]}}
  - {id: help, run: $CLI sandbox list --help, differs: {stdout: [own-wording, {has: [--state, --metadata, --template, --started-after, --order, --limit, --format]}]}}
  - {id: group-without-a-command, run: $CLI sandbox, differs: {stderr: [own-wording, {has: [Usage]}]}}
  - {id: subgroup-without-a-command, run: $CLI sandbox snapshot, differs: {stderr: [own-wording, {has: [Usage]}]}}
  - {id: unknown-command, run: $CLI sandbox lsit, differs: {stderr: *usage}}
  - {id: no-key, run: E2B_API_KEY= $CLI sandbox list, differs: {stderr: *coded}}
  - {id: wrong-key, run: E2B_API_KEY=wrong $CLI sandbox list, differs: {stderr: *coded}}
  - {id: dead-endpoint, run: 'E2B_API_URL=http://127.0.0.1:1 $CLI sandbox list', differs: {stderr: *coded}}
  - {id: ci-changes-nothing, setup: *one, same_setup: true, run: CI=true $CLI sandbox list}
  - id: busy-once
    run: $CLI sandbox list
    faults: [{request: GET, times: 1, do: {status: 503}}]
    differs: {requests: [defect 13, {like: '^(GET .*\n){2}$'}], stdout: [defect 13, "No sandboxes found\n"], stderr: [defect 13, ''], status: [defect 13, '0']}

  - {id: catches-other-stdout, run: $CLI sandbox list, tampered: [stdout, 'abx "$@"; echo']}
  - {id: catches-other-stderr, run: $CLI sandbox list, tampered: [stderr, 'abx "$@"; echo noise >&2']}
  - {id: catches-another-status, run: $CLI sandbox list, tampered: [status, 'abx "$@"; exit 2']}
  - {id: catches-an-extra-request, run: $CLI sandbox list, tampered: [requests, 'abx "$@"; abx "$@" > /dev/null']}
  - {id: catches-another-query, run: $CLI sandbox list, tampered: [requests, 'abx "$@" --limit 5']}
  - {id: catches-another-body, run: $CLI sandbox create -d, tampered: [requests, 'abx "$@" --timeout 301']}
  - {id: catches-another-variable, setup: *one, run: $CLI sandbox exec $S true, tampered: [requests, 'abx -q exec -e B=1 "${@:3}"']}
  - {id: catches-another-user, setup: *one, run: $CLI sandbox exec $S true, tampered: [requests, 'abx exec -u root "${@:3}"']}
  - {id: catches-other-input, setup: *one, run: echo a | $CLI sandbox exec $S wc -c, tampered: [requests, 'tr a b | abx "$@"']}
  - {id: catches-an-unmet-listing, run: $CLI sandbox kill, differs: {stderr: *usage}, tampered: [stderr, 'echo other >&2; exit 1']}
  - {id: catches-a-stale-listing, run: $CLI sandbox list, differs: {stdout: [defect 1, {has: [found]}]}, tampered: [stdout, 'abx "$@"']}
  - {id: catches-a-made-up-reason, run: $CLI sandbox kill, differs: {stderr: [defect 23, {has: [error]}]}, tampered: [stderr, 'abx "$@"']}
