# What a real service does and a local sandbox does not: it limits requests, is slow to show a new
# sandbox, and serves only what the official SDKs send.
defaults:
  on: [alibaba]
scenarios:
  - id: once-builds-a-project-larger-than-a-request
    on: [alibaba, alibaba-sandbox]
    needs: [/usr/bin/make]
    steps:
      - run: |
          mkdir project; cd project; head -c 34M /dev/urandom > blob
          printf 'all:\n\t@mkdir out; cksum blob > out/sum; exit 3\n' > Makefile
          abx -q once --upload . --download out -- make -s 2>/dev/null; echo $?; cksum blob | cmp - out/sum
        stdout: "2\n"
  - id: files-directories-sync-and-stdin-go-in-parts
    sandbox: true
    env: {ABX_REQUEST_LIMIT_MB: '1'}
    steps:
      - {run: 'mkdir d; head -c 1300000 /dev/urandom > d/big; chmod 750 d/big; cksum < d/big', save: SUM}
      - {run: abx -q upload $S d/big one >/dev/null, requests: {like: '(?s)(POST /files[^\n]*abx-parts.*){3}'}}
      - {run: abx -q upload $S - two < d/big >/dev/null; abx -q upload $S d three >/dev/null; abx -q sync $S d four >/dev/null}
      - {run: abx -q upload $S d/big /root/five >/dev/null; abx exec $S 'cat > six' < d/big}
      - run: abx exec -u root $S 'cd /home/user; for f in one two three/big four/big /root/five six; do cksum < $f; done | uniq -c | xargs; stat -c %a one; find . /root -name "*abx-part*"'
        stdout: "6 ${SUM}\n750\n"
      - {run: ABX_REQUEST_LIMIT_MB=0 abx list, status: 1, stderr: {has: [ABX_REQUEST_LIMIT_MB]}}
  - id: a-part-is-retried-alone-and-a-lost-one-changes-nothing
    sandbox: true
    env: {ABX_REQUEST_LIMIT_MB: '1'}
    steps:
      - {run: 'head -c 1300000 /dev/urandom > big; cksum < big', save: SUM}
      # A pipe cannot be read again, so only a part that is kept in memory can be retried.
      - run: cat big | abx -q upload $S - file >/dev/null; abx exec $S 'cksum < file'
        faults: [{request: 'POST /files.*-1\b', times: 1, do: reset}]
        stdout: "${SUM}\n"
        requests: {like: '^((GET|POST /[sp]|POST /filesystem).*\n)*(POST /files\?.*\n((GET|POST /[sp]|POST /filesystem).*\n)*){4}$'}
      - run: head -c 1300000 /dev/zero | ABX_MAX_RETRIES=0 abx upload $S - file
        faults: [{request: 'POST /files.*-2\b', do: {status: 503}}]
        status: 1
        stderr: {has: [E5001]}
      # The service says that it has stored a part, and has not.
      - run: head -c 1300000 /dev/zero | abx upload $S - file
        faults: [{request: 'POST /files.*-2\b', do: {reply: {status: 200, body: []}}}]
        status: 1
        stderr: {has: [Cannot join, was not changed]}
      - {run: abx exec $S 'cksum < file; find . -name "*abx-part*"', stdout: "${SUM}\n"}
  - id: an-unknown-limit-is-explained
    on: [served]
    sandbox: true
    steps:
      - run: echo x > f; abx upload $S f f
        faults: [{request: POST /files, do: {reply: {status: 413, body: '<html>Request Entity Too Large</html>'}}}]
        status: 1
        stderr: {has: [request_limit_mb]}

  - id: a-name-works-as-soon-as-up-returns
    on: [alibaba, alibaba-sandbox]
    steps:
      - run: abx up dev && abx exec dev true && abx up dev >/dev/null
        creates: S
        requests: {like: '^([^\n]*\n)?POST /sandboxes \{[^\n]*\n((GET|POST /(sandboxes/|process|filesystem))[^\n]*\n)*$'}
  - id: an-id-that-up-has-printed-is-never-withdrawn
    on: [served]
    needs: [curl]
    steps:
      # The first `up` is held before it looks for rivals. Meanwhile another finds its sandbox, and a rival appears.
      - run: |
          abx up dev > first & direct() { E2B_API_URL=$SERVER_URL E2B_SANDBOX_URL=$SERVER_URL abx "$@"; }
          until direct -q list | grep -q .; do sleep 0.1; done; direct up dev > second
          curl -s -H "X-API-KEY: $E2B_API_KEY" $SERVER_URL/sandboxes -d '{"templateID": "base", "metadata": {"abx_name": "dev"}}' >/dev/null
          wait $! && cmp first second && abx exec $(cat first) true && abx -q list | cut -f1
        faults: [{request: GET /v2/sandboxes, skip: 1, times: 1, do: {delay: 3000}}]
        creates: S
        requests: {has: [POST /files], lacks: [DELETE]}
  - id: a-killed-sandbox-that-is-still-listed-has-no-name
    steps:
      - {run: abx up dev, creates: S}
      - run: abx exec dev echo found
        faults:
          - request: GET /v2/sandboxes
            do: {reply: {status: 200, body: [{sandboxID: sbx-gone, metadata: {abx_name: dev}}, {sandboxID: '${S}', metadata: {abx_name: dev}}]}}
        stdout: "found\n"
  - id: a-sandbox-that-never-answers-is-reported-and-removed
    steps:
      - run: ABX_HTTP_TIMEOUT=1 abx once true
        faults: [{request: GET /health, do: {status: 502}}]
        status: 1
        stderr: {has: [did not answer within 3 s]}
        requests: {has: [DELETE /sandboxes], lacks: [Start]}
      - run: ABX_HTTP_TIMEOUT=1 abx create -d
        faults: [{request: GET /health, do: {status: 502}}]
        creates: S
        stdout: {like: '^sbx-\w+\n$'}
        stderr: {has: [did not answer]}
  - id: silence-is-no-failure-without-keepalives
    on: [alibaba, alibaba-sandbox]
    sandbox: true
    steps:
      - {run: ABX_HTTP_TIMEOUT=3 abx exec $S 'sleep 4; echo done', stdout: "done\n", requests: {lacks: [Connect]}}
  - id: a-dead-stream-is-noticed-without-keepalives
    sandbox: true
    steps:
      - run: ABX_HTTP_TIMEOUT=3 abx exec $S 'echo before; sleep 1; echo after'
        faults: [{request: /Start, do: {silence_after: 2}}]
        status: 125
        stdout: "before\n"
        stderr: {has: [nothing arrived]}
  - id: a-late-version-number-changes-nothing-that-the-sdks-do-not-change
    sandbox: true
    env: {ABX_PROVIDER: e2b-api}
    steps:
      - run: echo hello > f; abx -q upload $S f f >/dev/null; abx exec $S cat f
        faults: [{request: /connect, do: {patch: {envdVersion: 0.9.0}}}]
        stdout: "hello\n"

  - id: e2bs-newer-refusals-are-understood
    on: [served]
    steps:
      - run: abx exec my_box true
        faults: [{request: /connect, do: {reply: {status: 400, body: {code: 400, message: Invalid sandbox ID}}}}]
        status: 1
        stderr: {has: [E2009]}
      - run: abx sandbox resume stuck
        faults: [{request: /connect, do: {reply: {status: 409, body: {error_code: sandbox_snapshot_guest_agent_unresponsive, message: wedged}}}}]
        status: 1
        stderr: {has: [wedged, abx sandbox reboot]}
      - run: abx --json sandbox reboot stuck
        faults: [{request: /connect, do: {reply: {status: 201, body: {sandboxID: stuck}}}}]
        json: {status: success, ...: 0}
        requests: {has: ['POST /v2/sandboxes/stuck/connect {"memory":false,"timeout":300}']}
      - run: abx template list --format json
        faults:
          - {request: GET /templates, do: {reply: {status: 400, body: {message: too many templates}}}}
          - {request: GET /v2/templates, do: {reply: {status: 200, body: [{templateID: paged}]}}}
        json: [{templateID: paged}]
  - id: a-slow-pause-is-awaited
    on: [served]
    sandbox: true
    steps:
      - run: ABX_HTTP_TIMEOUT=1 ABX_MAX_RETRIES=0 abx sandbox pause $S
        faults: [{request: /pause, do: {delay: 2000}}]
        stdout: {has: [has been paused]}
  - id: a-reply-of-many-tiny-values-is-refused
    on: [served]
    steps:
      - {run: "{ printf '['; yes '{},' | head -300000; echo '{}]'; } > many; echo $PWD/many", save: MANY}
      - {run: abx list, faults: [{request: GET, do: {file: '${MANY}'}}], status: 1, stderr: {has: [more than 250000 entries]}}
  - id: a-socks-proxy-is-used
    on: [served]
    needs: [microsocks, /usr/bin/python3]
    steps:
      - run: |
          port=$(/usr/bin/python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
          microsocks -i 127.0.0.1 -p $port 2> log & trap "kill $!" EXIT
          ALL_PROXY=socks5h://127.0.0.1:$port ABX_MAX_RETRIES=6 abx -q once echo through && grep -c -m1 connected log
        stdout: "through\n1\n"
