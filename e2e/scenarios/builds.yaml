# Templates that the local provider builds by itself, and the commands for builds and tags.
shared:
  - &image {run: $E2E/peers/push-busybox, save: IMAGE}
  - &login
    run: |
      mkdir ~/.docker; printf '{"auths": {"%s": {"auth": "%s"}}}' $REGISTRY $(printf cr_temp_user:$REGISTRY_PASSWORD | base64) > ~/.docker/config.json
  # The server has the scenario's dead proxy, so the default image cannot be pulled.
  - &serve
    SERVE: 'abx -q serve --port 0 > ~/exports & trap "kill $!" EXIT; until [ -s ~/exports ]; do sleep 0.05; done; . ~/exports'
  - &nothing_left {run: ls ~/.abx/local, status: 2, stderr: {has: [No such file]}, within: 10}
  - &both [local-root, local-user]
defaults: {on: [local-root], needs: [engine]}
scenarios:
  - id: python-sdk-builds
    env: *serve
    steps: [*image, {run: eval "$SERVE"; $ABX_E2E_PEERS/venv/bin/python -B $E2E/peers/sdk_templates.py, stdout: {like: '^(ok .*\n){11}$'}}]
  - id: javascript-sdk-builds
    env: *serve
    steps: [*image, {run: eval "$SERVE"; $ABX_E2E_PEERS/node22/bin/node $E2E/peers/sdk_templates.mjs, stdout: {like: '^(ok .*\n){5}$'}}]
  - id: the-e2b-cli-builds
    env: *serve
    steps:
      - run: |
          eval "$SERVE"; echo copied > file; printf 'FROM e2bdev/base\nCOPY file /home/user/\nRUN echo ran\n' > e2b.Dockerfile
          $ABX_E2E_PEERS/node_modules/.bin/e2b template create made && abx once -t made -- 'cat file; stat -c %U file'
        stdout: {has: [stands in, ' ran', "copied\nuser\n"]}

  - id: an-unfinished-template-is-named-and-not-installed-over
    needs: []
    steps:
      - {run: "printf 'FROM e2bdev/base\\nRUN false\\n' > Dockerfile; ! abx template create code-interpreter-v1 >/dev/null 2>&1"}
      - {run: abx once -t code-interpreter-v1 true, status: 4, stderr: {has: [has no finished build], lacks: [Installing]}}

  - id: template-create-builds-caches-and-tags
    on: *both
    steps:
      - *image
      - *login
      - run: |
          echo one > file; printf 'FROM %s\nRUN seq 150; mkdir /app\nCOPY file /app/\nRUN grep one /app/file\n' $IMAGE > Dockerfile
          abx -q --json template create app | grep -oP '"buildId": "\K[^"]*'
        save: FIRST
      - {run: abx once -t app -- 'cat /app/file; echo $HOME; touch ~/x /code/x && sudo id -u', stdout: "one\n/home/user\n0\n"}
      - run: echo two > file; abx template create app
        status: 1
        stdout: {has: ['mkdir /app (cached)'], lacks: ['/app/ (cached)']}
        stderr: {has: [E7010, '[5/7] RUN grep one /app/file failed: exit status 1']}
      - {run: abx once -t app cat /app/file, stdout: "one\n"}
      - {run: abx -q template builds app --status error | cut -f1, save: FAILED}
      - {run: abx --json template status app $FAILED, json: {status: error, reason: {step: '5', message: <string>}}}
      - {run: abx template status app $FAILED; abx template logs app $FAILED --level error | cut -c26-40, stdout: {has: [error, exit status 1, "ERROR [5/7] RUN\n"]}}
      - {run: abx template logs app $FIRST | sed -n '$=;$p'; abx --json template logs app $FIRST --offset 0 | grep message | sed -n 1p, stdout: {like: '^100\n.*Template app is ready\n.*FROM'}}
      - {run: abx template logs app absent, status: 4, stderr: {has: [E2001, no build absent]}}

      - {run: sed -i s/one/two/ Dockerfile; abx -q template create app | grep -c cached, stdout: "4\n"}
      - {run: 'abx --json template tag add app:$FIRST V1 old', json: {tags: [v1, old], buildId: '${FIRST}'}}
      - {run: 'abx once -t app:v1 cat /app/file; abx once -t app cat /app/file', stdout: "one\ntwo\n"}
      - {run: abx --json template builds app --tag v1, json: [{buildId: '${FIRST}', status: ready, tags: [old, v1], memoryMB: 1024, ...: 0}]}
      - {run: abx --json template tag remove app old, json: {status: success, message: <string>}}
      - {run: abx --json template tag list app, json: [{tag: default, ...: 0}, {tag: v1, buildId: '${FIRST}', ...: 0}]}
      - {run: abx --json template tag history app default, json: [{...: 0}, {buildId: '${FIRST}', ...: 0}]}
      - {run: abx --json template tag count app, json: {total: 2}}
      - {run: abx --json template tag exists app v1, json: {exists: true}}
      - {run: abx template tag exists app old, status: 1, stdout: "false\n"}
      - {run: abx --json template exists app, json: {templateId: app, public: false}}
      - {run: abx --json template defaults, json: [{templateID: base, ...: 0}]}
      - {run: 'for words in "builds app" "tag list app" "tag history app v1" defaults; do abx template $words | wc -l; done | xargs', stdout: "4 3 2 2\n"}
      - {run: 'abx create app:old --detach', status: 1, stderr: {has: [E2001]}}
      - {run: abx template tag remove app default, status: 2, stderr: {has: [moved but not removed]}}
      - {run: abx template tag add app 'a b', status: 2, stderr: {has: ["'a b' is not"]}}
      - {run: abx template tag list absent, status: 4, stderr: {has: [E2001]}}
      - {run: abx template create base, status: 1, stdout: {lacks: [finished]}, stderr: {has: [name of a template]}}
      # Of the older builds, only the one with a tag is kept.
      - {run: 'for n in 1 2 3 4 5; do abx -q template create app; done >/dev/null; abx -q template builds app | wc -l; abx once -t app:v1 cat /app/file', stdout: "6\none\n"}
      - {run: abx -q template delete app -y >/dev/null}
      - *nothing_left

  - id: a-build-ends-with-its-process-or-its-template
    on: *both
    env:
      BEGIN: 'abx template create slow > log 2>&1 & until grep -qs "INFO  began" log; do kill -0 $! || exit; sleep 0.05; done'
    steps:
      - *image
      - *login
      - run: printf 'FROM %s\nRUN touch /first\nRUN echo began; sleep 100.21\n' $IMAGE > Dockerfile; eval "$BEGIN"; kill -9 $!; wait $! 2>/dev/null
        status: 137
      - {run: ls ~/.abx/local/sandboxes, status: 2, stderr: {has: [No such file]}, within: 10}
      - {run: abx template status slow $(abx -q template builds slow | cut -f1), stdout: {has: [error, has ended]}}
      - {run: rm log; eval "$BEGIN"; abx -q template delete slow -y >/dev/null; wait $!; echo $?; grep -c '/first (cached)' log, stdout: "1\n1\n"}
      - {run: abx list, stdout: {has: [No sandboxes]}}
      - *nothing_left

  - id: deploy-needs-no-engine
    on: *both
    env: {ALONE: 'env PATH=/absent'}
    steps:
      - *image
      - *login
      - run: |
          mkdir -p web/parts/{a,b}; touch web/parts/{a/x,b/y}; cat > web/Dockerfile <<END
          FROM $IMAGE
          ARG WORD=hi
          ENV GREETING="\$WORD \$FROM"
          COPY parts/* /opt/
          RUN mkdir /srv && chown 1000:1000 /srv && pwd > /built-in
          USER 1000:1000
          WORKDIR /srv
          EXPOSE 8000
          CMD ["BY=entrypoint", "sh", "-c", "sleep 0.3; echo \$BY > index.html; exec httpd -f -p 8000"]
          END
          $ALONE $(command -v abx) -q --json deploy web --tag v1
        json: {TemplateID: web, BuildID: <string>, ACR Image: N/A, Status: ready}
      - run: abx once -t web:v1 -- 'wget -qO- 127.0.0.1:8000; echo "$GREETING,$WORD,$PWD,$(id -u)"; cat /built-in; ls /opt; test ! -e /code'
        stdout: "entrypoint\nhi image,,/srv,1000\n/\nx\ny\n"
      - run: echo 'RUN echo broken >&2; exit 4' >> web/Dockerfile; $ALONE $(command -v abx) deploy web
        status: 1
        stderr: {has: [E7010, exit status 4, "broken\n"]}
      - run: echo FROM scratch >> web/Dockerfile; $ALONE $(command -v abx) deploy web
        status: 1
        stderr: {has: [E7023, line 11]}
      - {run: abx -q template delete web -y >/dev/null}
      - *nothing_left

  - id: a-plain-user-builds-on-base
    on: [local-user]
    needs: []
    steps:
      - run: printf 'FROM e2bdev/base\nRUN echo root > /usr/lib/mark\nUSER app\nWORKDIR /srv/app\n' > Dockerfile; abx template create mine
        stdout: {has: [WARN, stands in]}
      - {run: abx once -t mine -- 'cat /usr/lib/mark; echo $PWD $HOME', stdout: "root\n/srv/app /home/app\n"}

  - id: alibaba-gets-only-the-calls-that-it-offers
    on: [alibaba, alibaba-sandbox]
    needs: []
    steps:
      - run: |
          for words in 'builds a' 'logs a b' defaults 'tag history a b' 'tag exists a b' 'tag count a'; do
            E2B_DOMAIN= abx template $words 2>&1 | grep -c 'E8004.*does not offer'
          done | xargs
        status: 1
        stdout: "1 1 1 1 1 1\n"
        requests: ''
      - run: abx template tag add a v1; abx template tag list a; abx template tag remove a v1; abx template exists a; abx template status a b
        status: 4
        stderr: {has: [E2001]}
        requests: {has: [POST /templates/tags, GET /templates/a/tags, DELETE /templates/tags, GET /templates/aliases/a, GET /templates/a/builds/b/status]}
