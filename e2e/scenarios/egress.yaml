# Network rules. Every destination is a server that the step has started on 127.0.0.2, which only a
# rule that names it opens, or a name under .test, which never resolves.
defaults: {on: [local-root, local-user], needs: [/usr/bin/python3]}
shared:
  - &helpers
    run: |
      cat > helpers <<'END'
      start() { rm -f port; python3 $E2E/peers/hosts.py "$@" > port 2>>served & servers+=" $!"; until [ -s port ]; do sleep 0.05; done; read port < port; }
      trap 'kill $servers; wait' EXIT
      END
      echo hello > page; mkdir tls
      openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=site -keyout tls/key -out tls/cert -addext subjectAltName=IP:127.0.0.2,DNS:site.test 2>/dev/null
      cat tls/key tls/cert > tls/both
scenarios:
  - id: loopback-is-closed-unless-a-rule-names-it
    steps:
      - *helpers
      - {run: abx up open; abx up star --allow-host '*'; abx up other --allow-host 127.0.0.3; abx up none --no-network, creates: CLOSED}
      - run: |
          . helpers; start site
          for name in open star other none; do abx exec $name "for host in 127.0.0.2 2130706434 '[::ffff:127.0.0.2]'; do curl -so /dev/null -w '%{http_code} ' http://\$host:$port/page; done"; done
          abx exec open "curl -sp -w '%{http_connect} ' http://127.0.0.2:$port/page; curl -s --noproxy '*' http://127.0.0.2:$port/page; echo \$?"; cat served
        stdout: "403 403 403 403 403 403 403 403 403 403 403 403 403 7\n"
      - {run: 'abx sandbox logs open --level WARN', within: 5, stdout: {has: [Connection refused, 127.0.0.2, no rule allows it]}}
      - {run: abx exec none curl -s http://site.test/, stdout: "abx: site.test:80: the sandbox's network rules do not allow it\n"}
      - {run: abx info none, stdout: {has: ['Internet access: false', 0.0.0.0/0]}}
      - run: . helpers; start site; abx once --allow-host 127.0.0.2 "curl -s http://127.0.0.2:$port/page; curl -sp http://127.0.0.2:$port/page"
        stdout: "hello\nhello\n"
  - id: a-fork-has-the-rules-and-not-the-name
    steps:
      - {run: abx up none --no-network, creates: S}
      - {run: abx sandbox fork none, creates: F}
      - {run: for one in none $F; do abx exec $one curl -s http://site.test/; done, stdout: {like: '^(.*do not allow it\n){2}$'}}
  - id: the-hosts-proxy-and-authorities-are-honoured
    steps:
      - *helpers
      - run: |
          . helpers; start site tls/cert tls/key; site=$port; start proxy; export SSL_CERT_FILE=$PWD/tls/both
          export HTTPS_PROXY=http://me:hunter2@127.0.0.1:$port http_proxy=http://me:hunter2@127.0.0.1:$port
          abx once --allow-host '*.test' "curl -s https://site.test:$site/page http://site.test/a; curl -s http://site.invalid; env | grep -c hunter2; grep -c PRIVATE \$SSL_CERT_FILE; true"
          HTTPS_PROXY=http://127.0.0.1:$port abx once "curl -s -w '%{http_connect}\n' https://site.test:$site/page; true"
        stdout: "hello\nproxied http://site.test/a\nabx: site.invalid:80: the sandbox's network rules do not allow it\n0\n0\n502\n"
  - id: git-and-pip-work-over-https
    steps:
      - *helpers
      - run: |
          git init -q repo; cp page repo; git -C repo add .; git -C repo -c user.name=test -c user.email=test@site.test commit -qm one; git -C repo update-server-info
          mkdir -p w/tiny-1.dist-info simple/tiny; cd w; echo 'print("installed")' > tiny.py; touch tiny-1.dist-info/RECORD
          printf 'Metadata-Version: 2.1\nName: tiny\nVersion: 1\n' > tiny-1.dist-info/METADATA; printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\n' > tiny-1.dist-info/WHEEL
          python3 -m zipfile -c ../simple/tiny/tiny-1-py3-none-any.whl *; cd ..
          . helpers; start site tls/cert tls/key; SSL_CERT_FILE=$PWD/tls/cert abx once --allow-host 127.0.0.2 "set -e; git clone -q https://127.0.0.2:$port/repo/.git; cat repo/page
            /usr/bin/python3 -m venv v; v/bin/pip -q --disable-pip-version-check install -i https://127.0.0.2:$port/simple tiny; v/bin/python -m tiny"
        stdout: "hello\ninstalled\n"
  - id: a-provider-that-cannot-enforce-rules-makes-no-sandbox
    on: [alibaba]
    steps:
      - {run: "abx once --allow-host '*.site.test' true", requests: {has: ['"allowOut":["*.site.test"]']}}
      - {run: abx once --allow-host https://site.test true, status: 2, stderr: {has: [no scheme]}, requests: ''}
      - {run: abx once --allow-host 192.0.2.0/24 true, requests: {has: ['"allowOut":["192.0.2.0/24"]', '"denyOut":["0.0.0.0/0"]']}}
      - run: abx once --no-network echo ran
        faults: [{request: GET /sandboxes/, do: {patch: {network: {}}}}]
        status: 1
        stdout: ''
        stderr: {has: [did not confirm]}
      - {run: abx list, stdout: "No sandboxes found\n"}
