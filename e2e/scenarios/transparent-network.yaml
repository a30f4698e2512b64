# DNS and TCP without a proxy variable, and rules that change. Each script runs under peers/network/run,
# in a network namespace of its own that holds every server.
defaults: {on: [local-root, local-user], needs: [/usr/bin/node, ip, openssl]}
scenarios:
  - id: real-clients-reach-a-permitted-name-and-no-other
    needs: [/usr/bin/node, ip, openssl, /usr/bin/java, /usr/bin/psql, /usr/bin/ssh, /usr/lib/postgresql, dropbear]
    steps:
      - run: |
          $E2E/peers/network/run <<'END'
          postgres=$(echo /usr/lib/postgresql/*/bin/initdb | cut -d ' ' -f 1); postgres=${postgres%/*}
          (as_server $postgres/initdb --no-sync -A trust --locale C -D data) >/dev/null; echo host all all all trust >> data/pg_hba.conf
          as_server $postgres/postgres -D data -h '*' -k '' -c shared_buffers=1MB 2>postgres.log &
          mkdir client .ssh; (as_server ssh-keygen -q -t ed25519 -N '' -f client/key); cp client/key.pub .ssh/authorized_keys; chmod 700 . .ssh
          dropbearkey -t ed25519 -f host-key >/dev/null 2>&1; as_server dropbear -FEr host-key -P pid 2>ssh.log &
          git init -q repo; echo cloned > repo/page; git -C repo add .; git -C repo -c user.name=test -c user.email=test@site.test commit -qm one
          cp $E2E/peers/network/{Fetch.java,fetch.mjs} client
          cat > client/try <<'TRY'
          export GIT_SSH_COMMAND='ssh -i key -o StrictHostKeyChecking=no -o BatchMode=yes'
          for host in api.test other.test 192.0.2.11; do psql -At -h $host -U server postgres -c "select 'selected'" || echo refused; done
          for host in api.test other.test 192.0.2.11; do git clone -q server@$host:repo $host && cat $host/page || echo refused; done
          /usr/bin/java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC Fetch.java http://{api.test,other.test,192.0.2.11}/
          /usr/bin/node fetch.mjs https://api.test/ http://{other.test,192.0.2.11}/
          TRY
          soon $postgres/pg_isready -q -h api.test -U server
          abx -q once --allow-host api.test --upload client "$DIRECT bash try 2>/dev/null" | xargs -n 3
          cut -d ' ' -f 1 seen; cat queries
          END
        stdout: |
          selected refused refused
          cloned refused refused
          hello refused refused
          hello refused refused
          api.test
          api.test

  - id: what-each-rule-opens
    steps:
      - run: |
          $E2E/peers/network/run <<'END'
          try() { abx once $1 "$DIRECT for host in $2; do curl -sg -m 10 http://\$host/ || echo refused; done" | xargs; }
          try '' "api.test v6.test 192.0.2.10 '[2001:db8::10]' private.test loopback.test 127.0.0.2 absent.test"
          try --no-private-network 'api.test private.test 10.1.2.3'
          try '--allow-host api.test:8080' 'api.test:8080 api.test 192.0.2.10:8080 secret.leak.test'
          try '--allow-host [2001:db8::10]:80' "'[2001:db8::10]' '[2001:db8::10]:8080'"
          try '--allow-host loopback.test' loopback.test
          try '--no-network --host-port 8080' "localhost:8080 '[::1]:8080' localhost api.test:8080"
          abx once --no-network --host-port 8080 curl -s --noproxy "''" http://localhost:8080/
          sort -u queries
          abx once "$DIRECT echo > /dev/udp/192.0.2.10/7 || echo no UDP; exec 3<>/dev/tcp/api.test/7; head -1 <&3" 2>/dev/null
          END
        stdout: |
          hello hello hello hello hello refused refused refused
          hello refused refused
          hello refused refused refused
          hello refused
          refused
          hello hello refused refused
          hello
          absent.test
          no UDP
          welcome

  - id: the-hosts-proxy-carries-redirected-connections
    on: [local-user]
    steps:
      - run: |
          $E2E/peers/network/run <<'END'
          python3 $E2E/peers/hosts.py proxy > port 2> proxied & soon test -s port
          HTTPS_PROXY=http://me:hunter2@127.0.0.1:$(cat port) abx once --allow-host far.test "exec 3<>/dev/tcp/far.test/7; head -1 <&3"
          grep -o 'CONNECT [^ ]*' proxied
          END
        stdout: "welcome\nCONNECT far.test:7\n"

  - id: without-nftables-or-landlock-the-proxy-remains
    on: [local-user]
    steps:
      - run: |
          $E2E/peers/network/run <<'END'
          KEY=value NO_NFTABLES=1 python3 $E2E/peers/oldest_kernel.py abx up dev --secret KEY@api.test >/dev/null
          abx exec dev "curl -s https://api.test/; $DIRECT curl -s http://192.0.2.10/ || echo unreachable"
          cut -d ' ' -f 4- seen; abx network log dev | grep -c 'only programs that use the proxy variables'
          END
        stdout: "hello\nunreachable\nBearer value\n1\n"

  - id: the-egress-process-is-confined
    on: [local-root]
    needs: []
    sandbox: true
    steps:
      - run: |
          supervisor=$(find /proc/[0-9]*/cwd -maxdepth 0 -lname "$HOME/.abx/local/sandboxes/$S" 2>/dev/null | cut -d / -f 3)
          grep -E '^(CapEff|NoNewPrivs|Seccomp):' /proc/$(pgrep -P $supervisor -x abx-egress)/status | xargs
        stdout: "CapEff: 0000000000000000 NoNewPrivs: 1 Seccomp: 2\n"

  - id: all-of-loopback-is-the-sandboxs-own
    needs: [/usr/bin/python3]
    steps:
      - run: |
          abx once --no-network '/usr/bin/python3 -m http.server 8000 >/dev/null 2>&1 & until curl -so /dev/null localhost:8000; do sleep 0.05; done
            for host in 127.0.0.2 app.localhost sandbox; do
              for skipped in "" "*"; do curl -so /dev/null -w "%{http_code} " --noproxy "$skipped" $host:8000; done
            done; getent ahostsv4 app.localhost | grep -c ^127.0.0.1; kill $!'
        stdout: "200 200 200 200 200 200 3\n"

  - id: rules-change-while-it-runs
    steps:
      - run: |
          $E2E/peers/network/run <<'END'
          abx up dev --allow-host api.test --host-port 7 >/dev/null
          abx network log dev --follow > followed & follower=$!
          abx exec dev "$DIRECT curl -s http://other.test/ || echo refused"
          eval "$(abx network log dev | grep -o 'abx .*')"
          abx exec dev "$DIRECT curl -s http://other.test/"
          # Each of these holds a connection open, and says when it ends.
          hold() { abx exec dev "exec 3<>/dev/tcp/$1/7; cat <&3 2>/dev/null; echo cut" > $1 & soon grep -q welcome $1; }
          hold api.test; hold other.test; hold localhost
          abx exec dev 'curl -sN http://other.test/stream; echo cut' > proxied & soon grep -q first proxied
          abx network deny dev other.test >/dev/null; soon grep -q cut other.test; soon grep -q cut proxied; grep -l cut api.test other.test localhost proxied
          abx network close dev; soon grep -q cut api.test; soon grep -q cut localhost; cat api.test localhost | xargs
          abx exec dev 'echo > /dev/tcp/localhost/7' 2>/dev/null || echo refused
          abx sandbox fork dev > fork; abx exec $(cat fork) curl -s http://api.test/
          soon grep -q 'allowed  localhost port 7' followed; abx kill dev >/dev/null; wait $follower; cut -d ' ' -f 3- followed | grep -o '\(allowed\|refused\).*' | head -2
          END
        stdout:
          like: |-
            ^refused
            Allowed: api.test, other.test
            Other hosts: closed
            Host ports: 7
            hello
            other.test
            proxied
            Other hosts: closed
            welcome cut welcome cut
            refused
            abx: api.test:80: the sandbox's network rules do not allow it
            refused  other.test; to allow it: abx --provider local network allow l\w+ other.test
            allowed  other.test port 80
            $

  - id: a-failed-command-says-what-was-refused
    on: [local-user]
    needs: []
    steps:
      - {run: "abx once --no-network 'echo > /dev/tcp/db.test/5432' ", status: 1, stderr: {has: ['blocked db.test. To allow that: --allow-host db.test']}}
      - {run: 'abx once --no-network curl -fs http://site.test', status: 22, stderr: {has: ['--allow-host site.test:80']}}
      - {run: 'abx once --no-network curl -fs http://127.0.0.2:1', status: 22, stderr: {has: ['blocked 127.0.0.2:1'], lacks: [--allow-host]}}
      - {run: "abx once --no-network 'curl -fs http://site.test; true'"}
      - {run: abx once --no-network false, status: 1}

  - id: network-commands
    on: [local-user, served, alibaba]
    needs: []
    steps:
      - {run: abx up dev, creates: S}
      - {run: abx --json network show dev, json: {closed: false, allow: [], deny: [], hostPorts: [], secretHosts: []}}
      - {run: abx network allow dev a.test, stdout: "Other hosts: open\n", stderr: {has: [already]}}
      - {run: abx network deny dev a.test, status: 2, stderr: {has: [still be reachable, network close]}}
      - {run: abx --json network deny dev 192.0.2.0/24, json: {closed: false, deny: [192.0.2.0/24], ...: 0}}
      - {run: abx --json network close dev, json: {closed: true, allow: [], ...: 0}}
      - {run: abx up dev --no-network, stdout: "${S}\n"}
      - {run: "abx --json network allow dev '*.a.test' B.test", json: {closed: true, allow: ['*.a.test', b.test], ...: 0}}
      - {run: abx up dev --no-network, status: 2, stderr: {has: [other network rules]}}
      - {run: abx network deny dev b.test c.a.test, status: 2, stderr: {has: [c.a.test would still be reachable]}}
      - {run: abx network allow dev https://a.test, status: 2, stderr: {has: [no scheme]}}
      - {run: abx network show dev, stdout: {has: ['Allowed: *.a.test, b.test']}}
      - {run: abx network close absent, status: 4, stderr: {has: [E2009]}}
  - id: rules-outlast-a-pause
    on: [local-user]
    needs: []
    sandbox: true
    steps:
      - {run: abx network close $S >/dev/null; abx exec $S curl -s http://a.test >/dev/null}
      - {run: abx --json network log $S, json: [{outcome: refused, host: a.test, port: 80, allowWith: 'abx --provider local network allow ${S} a.test:80', ...: 0}]}
      - {run: abx sandbox pause $S >/dev/null; abx network allow $S a.test, status: 1, stderr: {has: [E2010]}}
      - {run: abx exec $S curl -s http://a.test, stdout: {has: [do not allow it]}}
  - id: a-client-of-serve-gets-no-host-port
    on: [served]
    needs: []
    sandbox: true
    steps:
      - {run: abx once --host-port 8080 echo ran, status: 2, stdout: '', stderr: {has: [own command line]}}
      - run: |
          curl -s -X PUT -H "X-API-Key: $E2B_API_KEY" $SERVER_URL/sandboxes/$S/network -d '{"abxHostPorts": [8080]}'
        stdout: {has: ['"code":400', when the sandbox is created]}
  - id: a-service-that-lacks-a-rule-is-found-out
    on: [alibaba]
    needs: []
    sandbox: true
    steps:
      - {run: abx once --allow-host a.test:22 echo ran, status: 1, stdout: '', stderr: {has: [did not confirm]}}
      - {run: abx once --host-port 8080 echo ran, status: 1, stdout: '', stderr: {has: [did not confirm]}}
      - {run: abx network close $S, faults: [{request: PUT, do: {reply: {status: 204}}}], status: 1, stdout: '', stderr: {has: [did not confirm]}}
      - {run: abx network log $S, status: 1, stderr: {has: [E8004, no network log]}}
