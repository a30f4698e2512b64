# Secrets that a sandbox uses and never sees. `seen` has what the servers of peers/network/run received.
defaults: {on: [local-root, local-user], needs: [/usr/bin/node, ip, openssl], env: {KEY: hunter2-value}}
scenarios:
  - id: every-client-sends-the-secret
    on: [local-user]
    needs: [/usr/bin/node, ip, openssl, /usr/bin/java, /usr/bin/python3]
    steps:
      - run: |
          $E2E/peers/network/run <<'END'
          mkdir client; cp $E2E/peers/network/{Fetch.java,fetch.mjs} client
          cat > client/try <<'TRY'
          curl -s --http1.1 -H "Authorization: Bearer $KEY" https://api.test/{curl,close,again}
          curl -s --http2 https://api.test/curl
          /usr/bin/python3 -c 'import urllib.request as web; print(web.urlopen("https://api.test/python").read().decode(), end="")'
          /usr/bin/node --experimental-websocket --no-warnings fetch.mjs https://api.test/node wss://api.test/socket
          /usr/bin/java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC Fetch.java https://api.test/java 2>/dev/null
          git ls-remote https://api.test/repo | cut -f 2
          PATH=$PATH:/usr/local/go/bin GOPROXY=https://api.test GOSUMDB=off GOTOOLCHAIN=local go list -m site.test/m@v1.0.0
          head -c 5000000 /dev/urandom > data
          for version in --http1.1 --http2; do
            curl -sN $version https://api.test/stream | { read -r first; curl -s https://api.test/finish; echo $first $(cat); }
            echo "$(curl -s $version --data-binary @data https://api.test/digest)  data" | sha256sum -c
          done
          TRY
          abx -q once --no-network --secret KEY@api.test --upload client "bash try > proxied; $DIRECT curl -s https://api.test/direct; cat proxied" | xargs
          grep -vc ' Bearer hunter2-value$' seen; cut -d ' ' -f 2,3 seen | grep 'curl\|python\|node\|socket\|java\|refs\|info$\|direct'
          END
        stdout: |
          hello hello closed hello hello hello hello echoed hello refs/heads/main site.test/m v1.0.0 first last data: OK first last data: OK
          0
          1.1 /curl
          2.0 /curl
          1.1 /python
          1.1 /node
          1.1 /socket
          2.0 /java
          2.0 /repo/info/refs
          2.0 /site.test/m/@v/v1.0.0.info
          2.0 /direct

  - id: only-the-permitted-server-receives-it
    steps:
      - run: |
          $E2E/peers/network/run <<'END'
          abx up dev --secret KEY@api.test=X-Key --secret KEY@untrusted.test >/dev/null
          for prefix in '' "$DIRECT"; do
            abx exec dev "$prefix"'get() { curl -so /dev/null -w "%{http_code} " "$@"; }
              get https://other.test/other; get http://api.test/plain; get http://api.test:8080/plain; get -L https://api.test/redirect
              get -k --connect-to ::192.0.2.11: https://api.test/address
              for version in --http1.1 --http2; do get $version -H "Host: other.test" https://api.test/forged; done
              get -X TRACE https://api.test/trace; get -k https://untrusted.test/untrusted; echo'
          done
          sort -u seen; abx network log dev | grep -c 'untrusted.test port 443: invalid peer certificate'
          END
        stdout: |
          200 200 200 200 200 403 403 403 502 
          200 200 200 200 200 403 403 403 502 
          api.test 1.1 /plain none
          api.test 2.0 /address none
          api.test 2.0 /redirect hunter2-value
          api.test:8080 1.1 /plain none
          other.test 2.0 /other none
          other.test 2.0 /redirected none
          2

  - id: root-cannot-find-it-and-nothing-prints-it
    needs: [/usr/bin/node, ip, openssl, /usr/bin/python3]
    steps:
      - run: |
          $E2E/peers/network/run <<'END'
          echo KEY=$KEY > vars; echo $KEY | abx secret set stored
          abx -v up dev --secret KEY@api.test --secret STORED@other.test --env-file vars > printed 2>&1; grep -c 'KEY is not passed in' printed
          abx exec dev 'echo $KEY; curl -s https://api.test https://other.test'; grep -c $KEY seen
          abx -q upload dev $E2E/peers/network/search.py /tmp/search.py >/dev/null
          abx exec -u root dev /usr/bin/python3 /tmp/search.py $(rev <<< $KEY)
          # The search does find what is there.
          abx exec -u root dev "echo planted-text > /tmp/planted; A=planted-text sleep 60 & sleep 0.1; /usr/bin/python3 /tmp/search.py txet-detnalp; kill \$!"
          abx sandbox snapshot create dev -n saved >> printed
          for command in info 'network show' 'network log' 'sandbox logs --level DEBUG'; do abx -v $command dev; abx --json $command dev; done >> printed 2>&1
          abx --json secret list >> printed; grep -c $KEY printed
          grep -rls $KEY ~/.abx | sed 's|.*/local/||; s|/l[0-9a-f]\{20\}/|/ID/|' | sort
          abx sandbox snapshot delete saved >/dev/null; abx secret delete stored
          END
        stdout:
          like: |-
            ^Stored secret stored
            1
            abx-placeholder
            hello
            hello
            2
            nowhere
            /tmp/planted .*environ memory
            0
            sandboxes/ID/egress-values.json
            secrets/stored/record.json
            Deleted secret stored
            $

  - id: secrets-rotate-and-outlast-forks-and-changes
    steps:
      - run: |
          $E2E/peers/network/run <<'END'
          get() { abx exec $1 curl -s https://api.test/$2 https://other.test/$2; }
          echo one | abx secret set STORED >/dev/null
          abx up dev --no-private-network --secret STORED@api.test --secret KEY@other.test >/dev/null
          { get dev first; TWO=two abx secret set stored --from-env TWO; get dev rotated
            abx network deny dev 192.0.2.12; fork=$(abx sandbox fork dev); abx kill dev; get $fork fork
            abx secret delete stored; } >/dev/null
          get $fork deleted; abx network close $fork | tail -1
          for value in old new; do KEY=$value abx up again --secret KEY@api.test >/dev/null; done; abx exec again curl -s https://api.test/again
          cut -d ' ' -f 3- seen
          END
        stdout: |
          abx: api.test:443: its secret has been deleted; store it again with 'abx secret set'
          hello
          Headers added for: api.test, other.test
          hello
          /first Bearer one
          /first Bearer hunter2-value
          /rotated Bearer two
          /rotated Bearer hunter2-value
          /fork Bearer two
          /fork Bearer hunter2-value
          /deleted Bearer hunter2-value
          /again Bearer new

  - id: copies-keep-rules-and-secrets
    on: [local-user]
    steps:
      - run: |
          $E2E/peers/network/run <<'END'
          abx up dev --allow-host api.test:443 --secret KEY@api.test --host-port 7 >/dev/null; unset KEY
          abx sandbox snapshot create dev -n saved >/dev/null; abx restore dev saved >/dev/null; abx sandbox snapshot delete saved >/dev/null
          for _ in first again; do MORE=more abx up try --from dev --secret MORE@other.test >/dev/null 2>&1; echo $?; done; abx kill dev >/dev/null
          abx network show try; abx exec try "$DIRECT sudo curl -s https://{api,other}.test"; cut -d ' ' -f 1,4- seen
          END
        stdout: |
          0
          0
          Allowed: other.test, api.test:443
          Other hosts: closed
          Host ports: 7
          Headers added for: api.test, other.test
          hello
          hello
          api.test Bearer hunter2-value
          other.test Bearer more

  - id: the-sdk-and-the-api-have-secrets
    on: [local-root]
    needs: [/usr/bin/node, ip, openssl, peers]
    steps:
      - run: |
          $E2E/peers/network/run <<'END'
          abx -q serve --port 0 > exports & soon test -s exports; . ./exports
          $ABX_E2E_PEERS/venv/bin/python -B $E2E/peers/network/sdk_secrets.py
          api() { curl -s -H "X-API-Key: $E2B_API_KEY" -X $1 $E2B_API_URL$2 "${@:3}"; }
          # A copy of a sandbox's `network` has its secrets, but only for their own hosts.
          source=$(abx up dev --secret KEY@api.test)
          api GET /sandboxes/$source | python3 -c 'import json, sys; print(json.dumps({"templateID": "base", "network": json.load(sys.stdin)["network"]}))' > copy
          grep -c $KEY copy; abx exec $(api POST /sandboxes -d @copy | grep -oP 'sandboxID":"\K\w+') curl -s https://api.test/copy
          api POST /sandboxes -d "$(sed 's/"api.test"/"other.test"/' copy)" | grep -o '"code":400'
          api PUT /sandboxes/$(abx create -d)/network -d '{"rules": {"a.test": [{"transform": {"headers": {"a": "b"}}}]}}' | grep -o 'does not trust'
          cut -d ' ' -f 3- seen
          END
        stdout: |
          key ['key'] {'team': 'a'}
          False
          True False
          0
          hello
          "code":400
          does not trust
          /first key=stored-value
          /rotated key=rotated-value
          /updated literal-value
          /copy Bearer hunter2-value

  - id: secret-commands
    on: [local-user, served]
    needs: []
    steps:
      - {run: abx secret list, stdout: "No secrets.\n"}
      - {run: echo first | abx --json secret set My-Key, json: {name: my-key, secretId: <string>, currentVersion: 1, updatedAt: <string>}}
      - {run: abx secret set my-key, terminal: [{see: 'Value of my-key:', type: "typed-value\r"}, {see: Stored secret}], stdout: {lacks: [typed-value]}}
      - {run: abx --json secret list, json: [{name: my-key, currentVersion: 2, ...: 0}]}
      - {run: abx secret set other < /dev/null, status: 2, stderr: {has: [missing or empty]}}
      - {run: abx secret set other --from-env ABSENT, status: 2, stderr: {has: [missing or empty]}}
      - {run: printf 'two\nlines' | abx secret set other, status: 2, stderr: {has: [one line], lacks: [lines]}}
      - {run: yes | tr -d '\n' | abx secret set other, status: 2, stderr: {has: [8192 bytes]}}
      - {run: echo a | abx secret set ../other, status: 2, stderr: {has: [letters]}}
      - {run: abx --json secret delete MY-KEY, json: {status: success, message: Deleted secret MY-KEY}}
      - {run: abx secret delete my-key, status: 4, stderr: {has: [E2020]}}
      - {run: abx once --secret ABSENT@a.test echo ran, status: 4, stdout: '', stderr: {has: [ABSENT is neither]}}
      - {run: abx once --secret $KEY@a.test echo ran, status: 2, stderr: {has: [NAME@HOST], lacks: [hunter2]}}
      - {run: "for rest in '*' a.test:443 a.test=Host; do abx once --secret \"KEY@$rest\" echo ran 2>/dev/null; echo $?; done | xargs", stdout: "2 2 2\n"}
  - id: a-provider-without-secrets-is-sent-no-value
    on: [alibaba]
    needs: []
    sandbox: true
    steps:
      - {run: abx once --secret KEY@a.test echo ran, status: 1, stdout: '', stderr: {has: [E8004]}, requests: {lacks: [hunter2, POST]}}
      - {run: abx secret set key --from-env KEY, status: 1, stderr: {has: [E8004]}, requests: {lacks: [hunter2, POST]}}
      - {run: abx secret list, status: 1, stderr: {has: [E8004]}}
      - run: abx info $S
        faults: [{request: GET /sandboxes/, do: {patch: {network: {rules: {a.test: [{transform: {headers: {x-key: hunter2}}}]}}}}}]
        stdout: {has: [x-key], lacks: [hunter2]}
