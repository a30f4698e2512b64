# Publishing to Alibaba Cloud, with a real engine and a real registry. proxy/management.rs plays the service.
shared:
  - &tiny
    run: |
      mkdir tiny; printf 'FROM busybox\nCOPY note /note\n' > tiny/Dockerfile; echo first > tiny/note
  - &stages {has: ['[1/5]', '[5/5]'], lacks: [WARNING]}
  - &nothing_sent ''
defaults:
  on: [alibaba, alibaba-dockerd]
  needs: [engine]
  env: {ACR_REGISTRY: '${REGISTRY}', ACR_NAMESPACE: ns}
scenarios:
  - id: create-from-deployed-template
    allowlisted: true
    steps:
      - {run: abx -q template scaffold -t python --name hello}
      - run: abx --json deploy ./hello --yes --generation 2 --tag latest
        json: {TemplateID: tpl-hello, BuildID: N/A, ACR Image: '${REGISTRY}/ns/hello:latest', Status: ready}
        stderr: *stages
        requests: {like: '(?s)^GET /pop/2026-05-09/templates\S+\nGET /tokens\nPOST /pop/2026-05-09/templates .*"generation":2.*"startCommand":"agent-sandbox-server serve'}
      - {run: 'curl -s --cacert $SSL_CERT_DIR/registry.pem -u cr_temp_user:$REGISTRY_PASSWORD https://$REGISTRY/v2/ns/hello/tags/list', json: {name: ns/hello, tags: [latest]}}
      - {run: abx create tpl-hello --detach, creates: S}
      - {run: abx run $S hello, stdout: "Hello, World!\n"}
      - {run: abx exec $S 'id -un; pwd', stdout: "user\n/home/user/app\n"}
      - {run: abx --json template info tpl-hello --official-api, stdout: {has: ['"password": "***"', '"statusCode": 200', READY]}}
      - {run: grep -c '<tag>' hello/Dockerfile; ls -A hello | wc -l, stdout: "1\n4\n"}
  - id: deploy-again-replaces-the-template
    steps:
      - *tiny
      - {run: abx deploy tiny -y -a again --acr-repo again, stdout: {has: ['TemplateID: tpl-again', abx create tpl-again]}, stderr: *stages}
      - run: echo second > tiny/note; ABX_CONTAINER_ENGINE=podman abx -q --json template build tiny -y -a again --acr-repo again -t v2
        json: {TemplateID: tpl-again, ACR Image: '${REGISTRY}/ns/again:v2', ...: 0}
        requests: {has: ['PUT /pop/2026-05-09/templates/tpl-again?teamID=team-cn-hangzhou']}
      - {run: abx create tpl-again --detach, creates: S}
      - {run: abx -q download $S /note . >/dev/null; cat note, stdout: "second\n"}
  - id: deploy-takes-each-value-from-the-highest-of-five-levels
    env: {ACR_REGISTRY: '${REGISTRY}'}
    steps:
      - *tiny
      - run: |
          printf '\xef\xbb\xbfname: from-manifest\r\nresources:\r\n  cpu: 4\r\n  memory: "3072"\r\nstart_cmd: serve\r\n' > tiny/template.yaml
          printf 'ACR_NAMESPACE=from-dotenv\nABX_TEMPLATE_DIR=tiny\n' > .env
      - run: abx deploy -y --cpu 8
        stdout: {has: ['/from-dotenv/from-manifest:20']}
        stderr: {has: [need generation 2]}
        requests: {has: ['"cpu":8.0,"memorySize":3072', '"generation":1'], lacks: [startCommand]}
      - {run: echo ACR_REPO=repo-dotenv >> .env; ACR_NAMESPACE=from-env abx -q deploy -y, stdout: {has: [/from-env/repo-dotenv]}, requests: {has: ['"cpu":4.0']}}
      - {run: rm tiny/template.yaml .env; ACR_NAMESPACE=from-env abx -q deploy tiny -y --acr-namespace from-flag, stdout: {has: [/from-flag/tiny]}, requests: {has: ['"cpu":2.0,"memorySize":2048']}}
  - id: deploy-to-the-enterprise-edition-with-an-sts-token
    steps:
      - *tiny
      - run: TEAM_ID= ALIBABA_CLOUD_SECURITY_TOKEN=sts/token+1 abx -q deploy tiny -y -t latest --acr-repo ee --acree-instance-id cri-1 -r cn-shanghai --vpc-id v --vswitch-ids a,b --envd-inject --no-internet-access
        requests:
          has: ['POST /?InstanceId=cri-1 [x-acs-security-token: sts/token+1]', '"teamID":"team-cn-shanghai"', '"registryType":"acree"', '"vSwitchId":"a,b"', '"internetAccess":false', '/ns/ee:latest-fcsandbox-']
      - run: TEAM_ID= ACR_REGISTRY= abx -v deploy tiny -y -r cn-shanghai
        status: 1
        stderr: {has: ['GET /tokens at https://cr.cn-shanghai.aliyuncs.com', '[E7022] Cannot log in to registry.cn-shanghai.aliyuncs.com']}
      - {run: ACR_REGISTRY= abx deploy tiny -y --acree-instance-id cri-1, status: 2, stderr: {has: [--acr-registry]}, requests: *nothing_sent}
  - id: deploy-by-the-legacy-api
    steps:
      - *tiny
      - run: ALICLOUD_ACCESS_KEY_ID= ACR_PASSWORD=$REGISTRY_PASSWORD abx --ci deploy tiny -y --legacy-api -t latest --acr-repo old --acr-username cr_temp_user --start-cmd serve
        json: {TemplateID: t1, BuildID: b1, ACR Image: '${REGISTRY}/ns/old:latest', Status: ready}
        faults: [{request: /status, times: 1, do: {reply: {status: 200, body: ''}}}]
        requests: {has: ['POST /v3/templates {"cpuCount":2,"memoryMB":2048,"name":"old"}', '[x-e2b-template-build-mode: direct]', '[x-e2b-template-source-username: cr_temp_user]', '"startCmd":"serve"'], lacks: [/tokens, /pop/]}
      - run: abx --ci deploy tiny -y --legacy-api --acr-repo old
        faults: [{request: /status, do: {reply: {status: 200, body: {status: error, error: out of disk}}}}]
        status: 1
        stdout: {has: [E7010, out of disk]}
  - id: template-push
    steps:
      - {run: abx --ci template push busybox --acr-namespace pushed, json: {ACR Image: '${REGISTRY}/pushed/busybox:latest', Status: pushed}}
      - {run: abx --ci template push absent:1, status: 1, stdout: {has: [E7020]}, requests: *nothing_sent}
  - id: template-install-publishes
    steps:
      - *tiny
      - {run: 'echo "name: kit" > tiny/template.yaml; abx template install ./tiny', status: 2, stderr: {has: [--download-only, --yes]}, requests: *nothing_sent}
      - run: abx --ci template install ./tiny -y --memory 1024
        json: {Alias: kit, Source: ./tiny, Cached: <string>, Status: ready, TemplateID: tpl-kit, BuildID: N/A, ACR Image: <string>}
        requests: {has: ['"memorySize":1024']}
  - id: no-password-is-in-a-process-list
    steps:
      - *tiny
      - run: |
          printf '#!/bin/sh\necho "$*" >> ~/argv; exec podman "$@"\n' > ~/engine; chmod +x ~/engine
          ABX_CONTAINER_ENGINE=~/engine abx -v deploy tiny -y -t latest --acr-repo argv 2>&1 && cat ~/argv
        stdout: {has: [login --username=cr_temp_user --password-stdin, 'build --tag ${REGISTRY}/ns/argv:latest --platform=linux/amd64']}

  - id: each-failed-stage-has-its-own-code
    steps:
      - *tiny
      - {run: 'DOCKER_HOST=unix:///absent CONTAINERS_CONF=/absent abx --ci deploy tiny -y', status: 1, json: {status: error, code: E7023, ...: 0}, requests: *nothing_sent}
      - {run: ALICLOUD_ACCESS_KEY_SECRET=wrong abx --ci deploy tiny -y, status: 3, json: {code: E1003, ...: 0}}
      - run: abx deploy tiny -y
        faults: [{request: /tokens, do: {reply: {status: 200, body: {data: {tempUserName: cr_temp_user, authorizationToken: stale-token}}}}}]
        status: 1
        stderr: {has: ['[E7022]', Nothing was created], lacks: ['[2/5]', stale-token]}
      - {run: "printf 'FROM busybox\\nRUN echo no such thing; exit 3\\n' > bad; abx deploy tiny -y -f bad", status: 1, stderr: {has: ['[E7020]', '| no such thing', Nothing was created]}}
      - run: |
          # A file where the registry must make the namespace's directory.
          store=$SSL_CERT_DIR/../registry/docker/registry/v2/repositories; mkdir -p $store; touch $store/broken
          abx --ci deploy tiny -y --acr-namespace broken
        status: 1
        stdout: {has: [E7021, there is no new template]}
      - {run: abx -q deploy tiny -y --acr-repo taken}
      - run: abx --ci deploy tiny -y -t latest --acr-repo taken
        faults: [{request: PUT /pop, do: {reply: {status: 405, body: {code: NotSupported, message: no update}}}}]
        status: 1
        stdout: {has: [E7012, no update, '/ns/taken:latest is in ACR', from-image]}
      - run: abx --ci deploy tiny -y --acr-repo fails
        faults: [{request: GET /pop.*/tpl-fails, do: {patch: {status: {state: error, reason: {message: no bash}}}}}]
        status: 1
        stdout: {has: [E7010, no bash, template tpl-fails exists]}
      - run: abx --ci deploy tiny -y --acr-repo slow --timeout 1
        faults: [{request: GET /pop.*/tpl-slow, do: stall}]
        status: 5
        json: {code: E7011, ...: 0}

  - id: deploy-checks-before-it-sends
    needs: []
    env: {ACR_NAMESPACE: ns}
    steps:
      - *tiny
      - {run: abx deploy tiny, status: 2, stderr: {has: [--yes]}, requests: *nothing_sent}
      - {run: abx deploy tiny, terminal: [{see: 'registry.cn-hangzhou.aliyuncs.com/ns/tiny:20', type: "n\r"}], status: 1, requests: *nothing_sent}
      - {run: ACR_NAMESPACE= abx deploy tiny -y, status: 2, stderr: {has: [config init --build]}}
      - run: |
          export ALIBABA_CLOUD_ACCESS_KEY_ID=$ALICLOUD_ACCESS_KEY_ID ALIBABA_CLOUD_ACCESS_KEY_SECRET=$ALICLOUD_ACCESS_KEY_SECRET
          ALICLOUD_ACCESS_KEY_ID= ALICLOUD_ACCESS_KEY_SECRET= abx template info absent --official-api
        status: 4
        stderr: {has: [E2001]}
      - {run: ALICLOUD_ACCESS_KEY_ID= abx deploy tiny -y, status: 3, stderr: {has: [E1003, config init --build]}}
      - {run: abx deploy tiny -y --start-cmd serve, status: 2, stderr: {has: [--generation 2]}, requests: *nothing_sent}
      - {run: abx deploy tiny -y --tag '-x y', status: 2, stderr: {has: [--tag]}}
      - {run: 'E2B_DOMAIN= abx template create x -p tiny', status: 1, stderr: {has: [E8004, abx deploy]}, requests: *nothing_sent}
      - {run: abx deploy . -y, status: 2, stderr: {has: [Dockerfile does not exist]}}
      - {run: abx --provider e2b-api deploy tiny, status: 1, stderr: {has: [E8004, template create]}}
      - {run: echo ACR_REGISTRY=127.0.0.1:1 > .env; abx deploy tiny -y, status: 2, stderr: {has: [./.env points abx at]}, requests: *nothing_sent}
      - {run: "rm .env; printf 'name: a\\nresources:\\n  memory: lots\\n' > tiny/template.yaml; abx deploy tiny -y", status: 1, stderr: {has: [E2004, tiny/template.yaml, line 3]}}
      - {run: "printf 'name: a\\ngeneration: 3\\n' > tiny/template.yaml; abx deploy tiny -y", status: 1, stderr: {has: [E2004, line 2]}}
      - {run: "printf 'name: a\\n\\nname: b\\n' > tiny/template.yaml; abx deploy tiny -y", status: 1, stderr: {has: [E2004, line 3]}}
  - {id: template-deploy-missing-dir, on: [offline], needs: [], steps: [{run: abx template deploy ./absent, status: 2, stderr: {has: [does not exist]}}]}

  - id: alibabas-sdk-sends-the-same-requests
    on: [alibaba, alibaba-sandbox]
    allowlisted: true
    needs: [peers]
    env: {ALIBABA_CLOUD_SECURITY_TOKEN: sts/token+1, ACR_VPC_ID: vpc-1, ACR_VSWITCH_IDS: 'a,b', ACR_SECURITY_GROUP_ID: sg-1}
    steps:
      - run: $ABX_E2E_PEERS/venv/bin/python -I $E2E/peers/management_sdk.py create 127.0.0.1:1/ns/a:1
        stdout: "tpl-same\n"
        keep_requests: THEIRS
      - run: |
          abx template from-image 127.0.0.1:1/ns/a:1 --name same --cpu 1.5 --memory 4096 --disk-size 10240 --no-internet-access --generation 2 \
            --start-cmd 'echo "你好"' --ready-cmd true --acree-instance-id cri-1 --registry-username me --registry-password 'pass word' \
            --envd-inject --target-image 127.0.0.1:1/ns/a:1-copy
        status: 1
        stderr: {has: [E7012]}
        requests: ${THEIRS}
      - {run: $ABX_E2E_PEERS/venv/bin/python -I $E2E/peers/management_sdk.py get tpl-same, stdout: "same\n", keep_requests: THEIRS}
      - {run: abx template info tpl-same --official-api, stdout: {has: ['name: same'], lacks: [pass word]}, requests: '${THEIRS}'}
      - {run: abx --json template from-image 127.0.0.1:1/ns/a --name other, json: {TemplateID: tpl-other, RequestID: r-1, StatusCode: 200, Message: N/A}}
      - {run: abx template info 'a b*' --official-api, status: 4, stderr: {has: [E2001]}}
      - {run: $ABX_E2E_PEERS/venv/bin/python -I $E2E/peers/management_sdk.py teams, stdout: "team-other\nteam-cn-hangzhou\n", keep_requests: THEIRS}
      - {run: TEAM_ID= abx template info tpl-same --official-api, status: 2, stderr: {has: [--team-id]}, requests: '${THEIRS}'}
  - id: alibabas-sdk-replaces-a-template-alike
    on: [alibaba, alibaba-sandbox]
    steps:
      - *tiny
      - {run: abx -q deploy tiny -y -a alike -t v1}
      - {run: '$ABX_E2E_PEERS/venv/bin/python -I $E2E/peers/management_sdk.py update $REGISTRY/ns/tiny:v1', keep_requests: THEIRS}
      - {run: abx -q deploy tiny -y -a alike -t v1 --cpu 1.5, requests: {has: ['${THEIRS}']}}

  # docs/guides/alibaba-cloud.md, from an empty home to a sandbox of one's own template.
  - id: from-config-init-to-a-sandbox
    on: [alibaba, alibaba-sandbox]
    env: {KEY: '${E2B_API_KEY}', SECRET: '${ALICLOUD_ACCESS_KEY_SECRET}'}
    steps:
      - {run: 'echo "${ABX_PROVIDER:-alicloud-express}"', save: PROVIDER}
      - {run: 'echo unset ABX_PROVIDER E2B_API_KEY TEAM_ID ALICLOUD_ACCESS_KEY_ID ALICLOUD_ACCESS_KEY_SECRET', save: FRESH}
      - run: $FRESH; abx config init --build
        terminal:
          - {see: '1/10 Provider', type: "${PROVIDER}\r"}
          - {see: 2/10 Sandbox API key, type: "${KEY}\r"}
          - {see: 3/10 Region, type: "\r"}
          - {see: 4/10 ACR namespace, type: "ns\r"}
          - {see: 5/10 Alibaba Cloud AccessKey ID, type: "${ALICLOUD_ACCESS_KEY_ID}\r"}
          - {see: 6/10 Alibaba Cloud AccessKey Secret, type: "${SECRET}\r"}
          - {see: 7/10 Team, type: "team-cn-hangzhou\r"}
          - {see: 8/10 ACR registry host, type: "${REGISTRY}\r"}
          - {see: 9/10 ACR user name, type: "cr_temp_user\r"}
          - {see: 10/10 ACR fixed password, type: "${REGISTRY_PASSWORD}\r"}
      - {run: $FRESH; abx -q template scaffold -t python --name hello}
      - {run: $FRESH; abx -q deploy ./hello -y --acr-repo $PROVIDER -a hello, stdout: {has: [tpl-hello]}, requests: {lacks: [/tokens, /teams]}}
      - {run: $FRESH; abx create tpl-hello --detach, creates: S}
      - {run: $FRESH; abx exec $S ls commands.py, stdout: "commands.py\n"}
      # Only generation 2 runs the start command.
      - {run: '$FRESH; [ $PROVIDER = alicloud-express ] || abx run $S hello | grep -q Hello'}
  - id: the-generation-follows-the-service
    steps:
      - {run: 'abx -q template scaffold -t python --name old; abx -q --provider alicloud-sandbox template scaffold -t python --name new'}
      - {run: 'grep -H "^generation\|^FROM" old/* new/* | sed "s/FROM.*com//"', stdout: "old/Dockerfile:/runtime/base:<tag>\nnew/Dockerfile:/runtime-v2/base:v0.0.53\nnew/template.yaml:generation: 2\n"}
      - *tiny
      - {run: abx deploy tiny -y -a gen --generation 2, status: 1, stderr: {has: [E8004, may not use generation 2, --provider alicloud-sandbox]}}
      - {run: abx -q deploy tiny -y -a gen, requests: {has: ['POST /pop/2026-05-09/templates', '"generation":1']}}
      - {run: abx deploy tiny -y -a gen --generation 2, status: 1, stderr: {has: [E7012, is of generation 1], lacks: ['[2/5]']}}
      # A template of the old service is replaced through the new one, and keeps its generation.
      - {run: 'echo "start_cmd: serve" > tiny/template.yaml; abx --provider alicloud-sandbox deploy tiny -y -a gen', stderr: {has: [need generation 2]}, requests: {has: [PUT /pop/2026-08-20/], lacks: [startCommand]}}
      - run: abx --provider alicloud-sandbox deploy tiny -y -a gen
        faults: [{request: GET /pop.*/tpl-gen, do: {patch: {status: {state: updateFailed, finishedAt: later, reason: {message: no room}}}}}]
        status: 1
        stderr: {has: [E7010, no room]}
  - id: the-domain-chooses-the-management-api-and-the-region
    needs: []
    steps:
      - {run: 'echo E2B_DOMAIN=cn-shanghai.sandbox.aliyuncs.com > .env; E2B_DOMAIN= abx once true', requests: {has: [POST /sandboxes]}}
      - run: E2B_DOMAIN= TEAM_ID= abx -v template from-image 127.0.0.1:1/ns/a:1 --name moved
        stderr: {has: ['POST /pop/2026-08-20/templates at https://sandbox.cn-shanghai.aliyuncs.com']}
        requests: {has: ['"teamID":"team-cn-shanghai"', '"generation":2']}
  - id: deploy-never-guesses-the-team
    on: [alibaba, alibaba-sandbox]
    env: {ACR_REGISTRY: '${REGISTRY}', ACR_NAMESPACE: ns, TEAM_ID: ''}
    steps:
      - *tiny
      - run: abx deploy tiny -y
        status: 2
        stderr: {has: [--team-id, team-other (default), team-cn-hangzhou (builds)], lacks: [team-3, '[2/5]']}
      - run: abx deploy tiny -y
        terminal: [{see: 2) team-cn-hangzhou, type: "2\r"}]
        stdout: {has: [abx config set team_id team-cn-hangzhou, 'TemplateID: tpl-tiny']}
      - run: abx deploy tiny -y
        faults: [{request: /teams, do: {reply: {status: 200, body: {teams: [{teamID: shared, readOnly: true}], total: 1}}}}]
        status: 2
        stderr: {has: [shared (read-only)]}
      - run: abx deploy tiny -y
        faults: [{request: /teams, do: {reply: {status: 403, body: {code: Forbidden, message: not authorized}}}}]
        status: 3
        stderr: {has: [With --team-id]}
  - id: each-build-has-its-own-tag
    steps:
      - *tiny
      - run: |
          for n in 1 2; do abx -q deploy tiny -y --acr-repo tagged$$ >/dev/null; done
          curl -s --cacert $SSL_CERT_DIR/registry.pem -u cr_temp_user:$REGISTRY_PASSWORD https://$REGISTRY/v2/ns/tagged$$/tags/list
        stdout: {like: '"tags":\["\d{8}-\d{6}-\w{4}","\d{8}-\d{6}-\w{4}"\]'}
  - id: the-users-own-logins-stay-as-they-were
    env: {ACR_REGISTRY: '${REGISTRY}', ACR_NAMESPACE: ns, XDG_RUNTIME_DIR: '${HOME}/run', TMPDIR: '${HOME}/tmp'}
    steps:
      - *tiny
      - run: |
          mkdir -p ~/.docker ~/run/containers ~/tmp
          printf '{"auths": {"%s": {"auth": "bWU6bWluZQ=="}}, "credsStore": "absent"}' $REGISTRY | tee ~/.docker/config.json > ~/run/containers/auth.json
          cat ~/.docker/config.json ~/run/containers/auth.json > before
          abx -q deploy tiny -y --acr-repo own-login >/dev/null && ABX_CONTAINER_ENGINE=podman abx -q template push busybox >/dev/null &&
            cat ~/.docker/config.json ~/run/containers/auth.json | cmp - before && ls ~/tmp
        stdout: ''
  - id: an-image-for-another-platform-is-not-pushed
    on: [alibaba]
    steps:
      - run: tar -c -T /dev/null | podman import --quiet --arch arm64 - docker.io/library/for-arm:1 >/dev/null; abx template push for-arm:1
        status: 1
        stderr: {has: [is built for linux/arm64, --platform linux/amd64]}
      - {run: 'curl -s --cacert $SSL_CERT_DIR/registry.pem -u cr_temp_user:$REGISTRY_PASSWORD https://$REGISTRY/v2/ns/for-arm/tags/list', stdout: {has: [NAME_UNKNOWN]}}
  - id: template-migrate-keeps-quotes
    on: [served]
    needs: [peers]
    steps:
      - run: |
          printf 'FROM a\r\nRUN echo "it'"'"'s" \\\\n\r\n' > e2b.Dockerfile; printf '\xef\xbb\xbftemplate_name = "demo"\r\ncpu_count = "4"\r\n' > e2b.toml
          abx -q template migrate -l python-sync >/dev/null; sed -i 's/from agent_sandbox /from e2b /' *.py
          $ABX_E2E_PEERS/venv/bin/python -B build_prod.py >/dev/null
        requests: {has: ['"cpuCount":4,"name":"demo"', '["echo \"it''s\" \\\\n"]']}
