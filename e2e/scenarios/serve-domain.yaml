# `abx serve --domain`. Each script runs under peers/network/run, in a network namespace of its own, where
# every name under abx.test leads to loopback.
shared:
  - &serve 'serve() { rm -f exports; abx serve "$@" > exports 2> said & server=$!; soon test -s exports; }; stop() { kill $server; wait $server; }'
  - &all_ok {like: '^(ok .*\n){6,}$'}
defaults: {on: [local-root], needs: [/usr/bin/node, ip, openssl, curl, peers], env: {TOOLS: *serve}}
scenarios:
  - id: python-sdk-under-a-domain
    steps:
      - run: |
          $E2E/peers/network/run <<'END'
          eval "$TOOLS"; serve --domain abx.test --port 0; . ./exports
          $ABX_E2E_PEERS/venv/bin/python -B $E2E/peers/sdk_platform.py
          END
        stdout: *all_ok
  - id: javascript-sdk-under-a-domain
    steps:
      - run: |
          $E2E/peers/network/run <<'END'
          eval "$TOOLS"; serve --domain abx.test --port 443; . ./exports
          $ABX_E2E_PEERS/node22/bin/node $E2E/peers/sdk_platform.mjs
          END
        stdout: *all_ok
  - id: the-authority-lasts-and-is-limited-to-its-domain
    on: [local-user]
    needs: [/usr/bin/node, ip, openssl, curl]
    steps:
      - run: |
          $E2E/peers/network/run <<'END'
          eval "$TOOLS"; serve --domain ABX.test --port 443 --api-key chosen; sed "s|$HOME|~|g" exports; cat said
          own=~/.abx/serve/abx.test; stat -c %a $own $own/authority.key | xargs; cp $own/authority.pem first.pem
          . ./exports; curl -sS https://api.test/; abx --provider e2b-api once echo through
          stop; serve --domain abx.test:8443 --port 443; grep -o 'E2B_DOMAIN=[^ ]*' exports; grep -c BEGIN $own/bundle.pem
          curl -sS --cacert first.pem https://api.abx.test/sandboxes; echo
          for name in DNS:more.abx.test DNS:other.test IP:127.0.0.1; do
            certify forged -CA $own/authority.pem -CAkey $own/authority.key -addext basicConstraints=CA:FALSE -addext subjectAltName=$name
            openssl verify -CAfile first.pem forged.pem 2>&1 | grep -o 'OK\|[a-z]* subtree violation'
          done
          stop; echo damaged > $own/authority.key; abx serve --domain abx.test 2>&1 | grep -o 'Cannot use the certificate authority'; cat $own/authority.key
          END
        stdout: |
          export E2B_API_KEY=chosen E2B_DOMAIN=abx.test E2B_VOLUME_API_URL=https://api.abx.test SSL_CERT_FILE=~/.abx/serve/abx.test/bundle.pem REQUESTS_CA_BUNDLE=~/.abx/serve/abx.test/bundle.pem NODE_EXTRA_CA_CERTS=~/.abx/serve/abx.test/bundle.pem
          Serving provider local at https://api.abx.test. Press Ctrl-C to stop.
          700 600
          hello
          through
          E2B_DOMAIN=abx.test:8443
          2
          {"code":401,"message":"Invalid API key"}
          OK
          permitted subtree violation
          excluded subtree violation
          Cannot use the certificate authority
          damaged
  - id: a-teams-own-certificate
    on: [local-user]
    needs: [/usr/bin/node, ip, openssl, curl]
    steps:
      - run: |
          $E2E/peers/network/run <<'END'
          eval "$TOOLS"
          for name in team:*.abx.test narrow:api.abx.test; do
            certify ${name%:*} -CA authority.pem -CAkey authority.key -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:${name#*:}
          done
          serve --domain abx.test --tls-cert team.pem --tls-key team.key --api-key chosen; cat exports
          . ./exports; abx --provider e2b-api once echo through; stop; ls ~/.abx/serve 2>/dev/null
          for files in narrow.pem:narrow.key team.pem:narrow.key team.key:team.key team.pem:team.pem; do
            abx serve --domain abx.test --tls-cert ${files%:*} --tls-key ${files#*:} 2>&1 | grep -oP 'with .*: .*'
          done
          serve --domain elsewhere.test; grep -o 'api.elsewhere.test does not resolve\|address=/elsewhere.test/127.0.0.1' said
          END
        stdout: |
          export E2B_API_KEY=chosen E2B_DOMAIN=abx.test:3000 E2B_VOLUME_API_URL=https://api.abx.test:3000
          through
          with narrow.pem: it is not valid for 8000-sandbox.abx.test
          with narrow.key: it is not the key of that certificate
          with team.key: it does not start with a certificate in PEM
          with team.pem: no unencrypted private key in PEM was found
          api.elsewhere.test does not resolve
          address=/elsewhere.test/127.0.0.1
      - {run: 'for name in localhost 127.0.0.1 ../a.b https://a.test a.test:0 "*.a.test"; do abx serve --domain "$name"; echo $?; done | xargs', stdout: "2 2 2 2 2 2\n", stderr: {has: [two labels]}}
      - {run: abx serve --tls-cert team.pem --tls-key team.key, status: 2, stderr: {has: [--domain]}}
      - {run: abx serve --domain abx.test --tls-cert team.pem, status: 2, stderr: {has: [--tls-key]}}
  - id: websocket-is-passed-on-to-a-service
    steps:
      - run: |
          $E2E/peers/network/run <<'END'
          eval "$TOOLS"; export PYTHONPATH=$ABX_E2E_PEERS/sandbox-server
          S=$(abx create --detach)
          { abx upload $S $PYTHONPATH/websockets websockets; abx upload $S $E2E/peers/websocket.py .; abx job start $S python3 websocket.py; } >/dev/null 2>&1
          serve --domain abx.test --port 443; . ./exports
          soon python3 -B $E2E/peers/websocket.py wss://8765-$S.abx.test
          ABX_PROVIDER=e2b-api serve --port 3000
          python3 -B $E2E/peers/websocket.py http://127.0.0.1:3000 $S
          END
        stdout: "FORWARDED\nBY HEADER\nBY HOST\n"
