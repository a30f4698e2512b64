# Settings: their layers, their files, and the wizard.
defaults: {on: [offline]}
scenarios:
  - id: config-list-json
    steps:
      - run: ABX_MAX_RETRIES=5 ALIBABA_CLOUD_REGION_ID=us-west-1 abx config list --json
        json:
          sandbox_api_key: null
          access_key_id: null
          access_key_secret: null
          acr_namespace: null
          api_url: https://api.us-west-1.e2b.fc.aliyuncs.com
          region: us-west-1
          domain: us-west-1.e2b.fc.aliyuncs.com
          http_timeout: 30
          http2: true
          max_retries: 5
          llm_api_key: null
          llm_model: qwen3-coder-plus
          llm_base_url: https://dashscope.aliyuncs.com/compatible-mode/v1
          github_token: null
  - id: config-list-text
    steps:
      - run: abx config set acr_namespace ns >/dev/null; ABX_HTTP2=off abx config list
        stdout:
          has: ["── Connection ──────────────────────────────────────────────────\n", cn-hangzhou (default), ns (user), False (env)]
          like: 'sandbox_api_key +\(not set\)'
  - {id: config-get-default, steps: [{run: abx config get region; abx config get github_token, stdout: "cn-hangzhou\n(not set)\n"}]}
  - {id: config-get-json, steps: [{run: abx --json config get http_timeout, json: '30.0'}]}
  - id: config-get-unknown
    steps:
      - {run: abx config get colour, status: 2, stderr: {has: ["Unknown config key: 'colour'", 'access_key_id, access_key_secret']}}
      - {run: abx config get qwen_code_model, status: 2, stderr: {has: ["'llm_model'"]}}
      - {run: abx config set api_key=hunter2hunter2 x, status: 2, stderr: {lacks: [hunter2]}}
  - id: config-set-invalid-number
    steps:
      - {run: abx config set http_timeout soon, status: 2, stderr: {has: [Invalid numeric value]}}
      - {run: abx config set http_timeout nan, status: 2, stderr: {has: [Invalid numeric value]}}
      - {run: abx config set http_timeout 0, status: 2, stderr: {has: [at least 1]}}
      - {run: abx config set max_retries 1.5, status: 2, stderr: {has: [Invalid integer value]}}
      - {run: abx config set max_retries -1, status: 2, stderr: {has: [at least 0]}}
      - {run: abx config set http2 maybe, status: 2, stderr: {has: [Invalid boolean value]}}
      - {run: 'abx config set region evil.example/#', status: 2, stderr: {has: [not a region]}}
      - {run: abx config set api_url https://me:hunter2@example.test, status: 2, stderr: {has: [no user], lacks: [hunter2]}}
      - {run: test ! -e ~/.abx/config.toml}
  - id: config-set-get-delete
    steps:
      - {run: abx config set region cn-shanghai; abx config get region, stdout: "Set region = cn-shanghai\ncn-shanghai\n"}
      - {run: abx config get api_base_url, stdout: "https://api.cn-shanghai.e2b.fc.aliyuncs.com\n"}
      - {run: abx config delete region, stdout: "Cleared region (falls back to default: cn-hangzhou).\n"}
      - {run: 'abx config set region ""', stdout: "No stored value for region (already using default: cn-hangzhou).\n"}
      - {run: abx -j config delete github_token, json: {status: success, message: No stored value for github_token (already not set).}}
      - {run: test ! -e ~/.abx/config.toml}
  - id: config-set-numeric
    steps:
      - run: for pair in 'http_timeout 120' 'max_retries 5' 'http2 No'; do abx config set $pair >/dev/null; done; cat ~/.abx/config.toml
        stdout: "[transport]\nhttp_timeout = 120\nmax_retries = 5\nhttp2 = false\n"
  - id: config-secret-masked
    steps:
      - {run: umask 0; abx config set sandbox_api_key sk-0123456789, stdout: "Set sandbox_api_key = sk-***789\n"}
      - {run: abx config get api_key; abx config list; abx -j config list, stdout: {has: ['sk-***789'], lacks: ['0123456']}}
      - {run: stat -c %a ~/.abx ~/.abx/.env; cat ~/.abx/.env, stdout: "700\n600\nABX_SANDBOX_API_KEY=sk-0123456789\n"}
      - {run: abx config set github_token 12345678, stdout: "Set github_token = ***\n"}
      - {run: 'abx config set api_key ""', stdout: "Cleared sandbox_api_key (now not set).\n"}
  - id: config-env-overrides-store
    env: {ALIBABA_CLOUD_REGION_ID: us-east-1}
    steps:
      - {run: abx config set region cn-beijing, stdout: {has: [ALIBABA_CLOUD_REGION_ID in the environment still overrides], lacks: [us-east-1]}}
      - {run: abx config get region, stdout: "us-east-1\n"}
      - {run: abx config delete region, stdout: {has: [Cleared region, ALIBABA_CLOUD_REGION_ID]}}
  - id: layers-in-order
    steps:
      - run: |
          get() { abx config get domain; }
          abx config set domain toml.test >/dev/null; get
          echo ABX_SANDBOX_DOMAIN=stored.test > ~/.abx/.env; get
          echo ABX_SANDBOX_DOMAIN=project.test > .env; get
          echo E2B_DOMAIN=project-e2b.test >> .env; get
          export ABX_SANDBOX_DOMAIN=' env.test '; get
          E2B_DOMAIN=env-e2b.test get
          ABX_SANDBOX_DOMAIN= get
        stdout: "toml.test\nstored.test\nproject.test\nproject-e2b.test\nenv.test\nenv-e2b.test\nproject-e2b.test\n"
      - {run: ABX_PROVIDER=e2b-api abx --provider local config get provider, stdout: "local\n"}

  - id: files-as-people-save-them
    needs: [iconv]
    steps:
      - run: |
          try() { abx config get acr_namespace; }
          for text in '\xef\xbb\xbfACR_NAMESPACE=ns\r\n' 'export ACR_NAMESPACE = "ns" # mine' "ACR_NAMESPACE='ns'" \
            'ACR_NAMESPACE=ns\t# mine' 'CERT="a\nACR_NAMESPACE=no\n"\nACR_NAMESPACE=ns\nKEY="x\nACR_NAMESPACE=no\n"' \
            'some words\nOTHER="open\nACR_NAMESPACE="ns"'; do printf "$text" > .env; try; done
          printf 'ACR_NAMESPACE=ns\r\n' | iconv -t UTF-16 > .env; try
          printf '\ufeffACR_NAMESPACE=ns\r\n' | iconv -t UTF-16BE > .env; try
          rm .env; mkdir .env ~/.abx
          printf '[transport]\r\nregion = "ns"\r\n' | iconv -t UTF-16 > ~/.abx/config.toml; abx config get region
        stdout: {like: '^(ns\n){9}$'}
  - id: files-that-cannot-be-read-say-why
    needs: [iconv]
    steps:
      - {run: "printf '\\nACR_NAMESPACE=\"open\\n' > .env; abx config get acr_namespace", status: 2, stderr: {has: ['./.env, line 2', quote is not closed]}}
      - {run: "printf '# \\xd6\\xd0\nACR_NAMESPACE=ns\nACR_REPO=\\xd6\\xd0' > .env; abx config get acr_namespace; abx config get acr_repo", status: 2, stdout: "ns\n", stderr: {has: [line 3, save it as UTF-8]}}
      - {run: "printf 'ACR_REPO: a\nset ACR_REPO=b\nOTHER: c' > .env; abx config get region", stderr: {like: '^(WARNING: ./.env, line [12]: this line has no effect. Write ACR_REPO=value.\n){2}$'}}
      - {run: echo ACR_REPO=a | iconv -t UTF-16LE > .env; abx config get acr_repo, stdout: "(not set)\n", stderr: {has: [./.env, save it as UTF-8]}}
      - {run: "printf 'ACR_REPO=a\\ufffd' > .env; abx config get acr_repo", stdout: "a\ufffd\n"}
      - {run: rm .env; mkfifo .env; abx config get region, stdout: "cn-hangzhou\n", stderr: {has: [not a regular file]}}
      - {run: rm .env; ABX_HTTP_TIMEOUT=soon E2B_API_KEY=k abx list, status: 1, stderr: {has: [ABX_HTTP_TIMEOUT in the environment is invalid]}}
  - id: awkward-values-survive
    steps:
      - run: |
          for value in 'a b' '$HOME ${X}' 'a #b' '#a' "it's \"so\"" 'back\slash\n' '中文 `x`' $'two\nlines'; do
            for key in acr_namespace llm_model; do
              abx config set $key "$value" >/dev/null
              [ "$(abx config get $key)" = "${value//$'\n'/\\n}" ] || echo "lost $key: $value"
            done
          done
        stdout: ''
  - id: writes-keep-everything-else
    steps:
      - run: |
          mkdir ~/.abx; cd ~/.abx
          printf '# mine\r\nOTHER="a\r\nb"\r\nexport ACR_NAMESPACE=old # team\r\nLAST=1' > .env
          printf '# top\n[transport]\n# why\nregion = "cn-beijing" # near\nsandbox_domain = "a.test" # old\n\n[shortcuts]\nls = "list"\n' > config.toml
          cd; abx config set acr_namespace new; abx config set github_token t; abx config set region us-east-1; abx config delete domain
      - {run: cat ~/.abx/.env, stdout: "# mine\r\nOTHER=\"a\r\nb\"\r\nexport ACR_NAMESPACE=new # team\r\nLAST=1\r\nGITHUB_TOKEN=t\r\n"}
      - {run: cat ~/.abx/config.toml, stdout: "# top\n[transport]\n# why\nregion = \"us-east-1\" # near\n\n[shortcuts]\nls = \"list\"\n# old\n"}
      - {run: 'mv ~/.abx/config.toml real; ln -s $PWD/real ~/.abx/config.toml; abx config set http2 off; test -L ~/.abx/config.toml; grep -c http2 real', stdout: {like: '\n1\n$'}}
  - id: a-broken-file-is-never-overwritten
    steps:
      - {run: "mkdir ~/.abx; printf '[transport\\nregion=1' > ~/.abx/config.toml; echo 'A=\"open' > ~/.abx/.env; cat ~/.abx/{.env,config.toml} > before"}
      - {run: abx config get region, stdout: "cn-hangzhou\n", stderr: {like: '^WARNING: Ignoring .*config.toml: line 1: a bracket is not closed\n$'}}
      - {run: abx config set region cn-beijing, status: 2, stderr: {has: [Cannot change]}}
      - {run: abx config set github_token t, status: 2, stderr: {has: [quote is not closed]}}
      - {run: 'cat ~/.abx/{.env,config.toml} | cmp - before'}
  - id: a-broken-file-never-sends-work-to-the-default-cloud
    steps:
      - {run: "mkdir ~/.abx; printf '[core]\nprovider = \"local\"\nregion = cn-a' > ~/.abx/config.toml; E2B_API_KEY=k abx -q once true", status: 2, stderr: {has: [E0002, line 3]}}
      - {run: "printf '[transport]\nregoin = \"cn-a\"' > ~/.abx/config.toml; abx config list", stderr: {has: ['transport.regoin has no effect. Did you mean region?']}}
      - {run: abx config get regoin, status: 2, stderr: {has: ["Did you mean 'region'?"]}}
      - {run: abx -q config list | sed -n '1p;6p', stdout: "sandbox_api_key\t\nregion\tcn-hangzhou\n"}
  - id: a-misplaced-key-is-pointed-to-its-place
    steps:
      - run: |
          mkdir ~/.abx
          printf 'provider = "local"\n[transport]\napi_key = "hunter2hunter2"\n[providers.e2b-api]\ndomain = "a.test"\n[shortcuts]\nls = "list"\n' > ~/.abx/config.toml
          abx config get provider
        stdout: "alicloud-express\n"
        stderr: |
          WARNING: ~/.abx/config.toml: provider has no effect there. Write provider under [core].
          WARNING: ~/.abx/config.toml: transport.api_key has no effect there. Set ABX_SANDBOX_API_KEY in ~/.abx/.env, or run 'abx config set sandbox_api_key'.
          WARNING: ~/.abx/config.toml: providers.e2b-api.domain has no effect there. Write domain under [transport].
      - {run: abx config list, stderr: {has: [shortcuts.ls is not a setting]}}
      - {run: "printf '[core]\\nprovider = local\\n' > ~/.abx/config.toml; abx --lang zh config get region", stderr: {has: [第 2 行：此值必须加上引号]}}
      - {run: seq -f 'k%g = 1' 25 > ~/.abx/config.toml; abx config get region, stderr: {like: '^(WARNING: .* is not a setting.*\n){10}WARNING: .* 15 more'}}
  - id: a-plugins-keys-are-checked-against-its-manifest
    needs: [python3]
    steps:
      - {run: abx provider install $E2E/../examples/plugin -y}
      - {run: "printf '[providers.folder]\\nmost_sandboxes = 1\\n' > ~/.abx/config.toml; echo ABX_FOLDER_MOST_SANDBOXES=2 > .env; abx config list"}
      - run: sed -i s/boxes/boxs/ ~/.abx/config.toml; sed -i s/BOXES/BOXS/ .env; abx config get region
        stderr: {has: ['Did you mean most_sandboxes?', 'Did you mean ABX_FOLDER_MOST_SANDBOXES?']}
  - id: near-misses-in-dotenv-name-their-line
    steps:
      - run: |
          cat > .env <<'END'
          SET GITHUB_TOKEN=hunter2
          $Env:GITHUB_TOKEN = "hunter2"
          declare -x GITHUB_TOKEN=hunter2
          GITHUB_TOKEN＝hunter2
          GITHUB_TOKEN=hunter2;
          GITHUB_TOKEN=“hunter2”
          GITHUB_TOKEN=$HUNTER
          GITHUB_TOKEN=hunter2 ACR_REPO=b
          E2B_APIKEY=hunter2
          GITLAB_TOKEN=another;
          ABX_LANG=zh
          set OTHER=1
          END
          abx config get region
        stderr: {like: '^(WARNING: ./.env, line [1-9]: .*(GITHUB_TOKEN|E2B_API_KEY).*\n){9}$', lacks: [hunter2]}
      - {run: rm .env; mkdir ~/.abx; echo ABX_LANG=zh > ~/.abx/.env; abx config get region, stderr: {has: [reads ABX_LANG only from the environment]}}
  - id: the-line-that-serve-prints-works-as-dotenv
    on: [local-user]
    steps:
      - run: |
          (cd; exec abx -q serve --port 0) > .env & trap "kill $!; wait" EXIT
          until test -s .env; do sleep 0.05; done
          abx --provider e2b-api list
        stdout: "No sandboxes found\n"
      - {run: "sed -i 's/KEY=[^ ]*/KEY=\"$ABX_SERVE_API_KEY\"/' .env; abx config get api_url; rm .env", stdout: {has: [127.0.0.1]}, stderr: {has: [E2B_API_KEY is not expanded]}}
  - id: an-env-file-is-read-or-says-why-not
    on: [local-user]
    steps:
      - run: |
          printf '# caf\xe9\nexport A=1 D=4\nset C=3\n' > vars; printf 'B=\xef\xbf\xbd' > more
          abx once --env-file vars --env-file more 'echo "$A|$B|$C"'
        stdout: "1|\ufffd|\n"
        stderr: {like: '^WARNING: vars: line 3 is not NAME=VALUE.*\n$'}
      - {run: "printf '\\nA=caf\\xe9' > vars; abx once --env-file vars true", status: 1, stderr: {has: [vars, line 2, save it as UTF-8]}}
  - id: doctor-reports-every-oversight
    on: [local-user]
    env: {ABX_CONTAINER_ENGINE: absent}
    steps:
      - run: |
          mkdir -p ~/.abx; printf 'colour = 1\n[providers.gone]\nkey = 1\n' > ~/.abx/config.toml
          printf 'ABX_PROVDER=local\nABX_CONTAINER_ENGINE=podman\n' > .env; echo 'memory: 512' > template.yaml; touch template.yml
          abx -q doctor | grep ^warn
        stdout: {has: [colour is not a setting, no provider named gone, 'Did you mean ABX_PROVIDER?', reads ABX_CONTAINER_ENGINE only, 'Did you mean resources.memory?', template.yml is not read]}
      - {run: rm .env ~/.abx/config.toml; ABX_HTTP2=maybe ABX_MAX_RETRIES=many abx doctor, status: 1, stdout: {like: '^(fail +settings .*\n .*\n){2}'}}
  - id: the-originals-files-open-unchanged
    steps:
      - run: |
          mkdir ~/.abx; cd ~/.abx
          printf 'ABX_SANDBOX_API_KEY=e2b_a#b$c=d+longer\nACR_NAMESPACE=team\n' > .env
          printf '[transport]\nregion = "cn-beijing"\nhttp_timeout = 45.0\nhttp2 = false\napi_base_url = "https://a.test"\n\n[providers.alicloud-express]\nregion = "cn-shenzhen"\nacr_repo = "app"\n\n[core]\nprovider = "e2b-api"\n' > config.toml
          sha256sum .env config.toml > ~/sums; cd; abx --json config list
        json: {sandbox_api_key: 'e2b***ger', acr_namespace: team, region: cn-shenzhen, http_timeout: 45, http2: false, api_url: 'https://a.test', acr_repo: app, provider: e2b-api, ...: }
      - {run: cd ~/.abx; sha256sum --quiet -c ~/sums}
      - {run: abx config set region us-west-1; abx config get region, stdout: "Set region = us-west-1\nus-west-1\n"}
  - id: concurrent-writes-lose-nothing
    steps:
      - run: |
          keys='sandbox_api_key access_key_id access_key_secret acr_namespace region domain llm_api_key llm_model github_token
            acr_registry acr_repo acr_username acr_password acr_instance_id acr_vpc_id acr_vswitch_ids acr_security_group_id team_id
            http_timeout max_retries'
          for key in $keys; do abx config set $key 77 >/dev/null & done; wait
          cat ~/.abx/.env ~/.abx/config.toml | grep -c 77
        stdout: "20\n"
  - id: a-killed-write-leaves-a-readable-file
    steps:
      - run: |
          abx config set acr_namespace v0; abx config set llm_model v0
          for round in $(seq 60); do
            abx config set acr_namespace v$round & first=$!; abx config set llm_model v$round & second=$!
            sleep 0.0$((round % 3))$((round % 10)); kill -9 $first $second; wait
            [[ $(abx config get acr_namespace 2>&1)$(abx config get llm_model 2>&1) =~ ^v[0-9]+v[0-9]+$ ]] || exit 1
          done 2>/dev/null
      - {run: abx config set acr_namespace last, stdout: "Set acr_namespace = last\n"}

  - id: config-init-yes
    steps:
      - run: abx config init --yes
        terminal: []
        stdout: {has: [abx config set sandbox_api_key, abx config set region cn-hangzhou, abx config init --build, abx config init --llm]}
  - id: config-init-keeps-the-region
    steps: [{run: abx config set region cn-shanghai; abx config init --yes, stdout: {has: [abx config set region cn-shanghai]}}]
  - id: config-init-non-tty
    steps:
      - {run: sleep 2 | abx config init --build --llm, stdout: {has: [abx config set acr_namespace, abx config set llm_api_key], lacks: [--build]}}
      - {run: abx config set github_token, status: 2, stderr: {has: [abx config set github_token VALUE]}}
      - {run: test ! -e ~/.abx}
  - id: wizard
    steps:
      - run: abx config init --build --llm
        terminal:
          - {see: 1) alicloud-sandbox, type: ''}
          - {see: '1/11 Provider (a number above, or an id) [alicloud-sandbox]', type: "\r"}
          - {see: 2/11 Sandbox API key, type: "wizard-secreX\x7ft\e[D"}
          - {see: '*************', type: "\r"}
          - {see: 3/11 Region, type: "Hangzhou!\r"}
          - {see: is not a region, type: "cn-beijing\r"}
          - {see: 4/11 ACR namespace, type: "团队\x7f队\r"}
          - {see: 5/11 Alibaba, type: "\r"}
          - {see: 6/11 Alibaba, type: "\r"}
          - {see: 7/11 Team, type: "\r"}
          - {see: 8/11 ACR registry host, type: "acme-registry.cn-beijing.cr.aliyuncs.com\r"}
          - {see: 9/15 ACR Enterprise, type: "cri-1\r"}
          - {see: 10/15 VPC, type: "\r"}
          - {see: "11/15 The VPC's vSwitch", type: "\r"}
          - {see: "12/15 The VPC's security", type: "\r"}
          - {see: 13/15 ACR user, type: "\r"}
          - {see: 14/14 LLM, type: "llm-secret\r"}
        stdout: {has: ['Saved provider, sandbox_api_key, region, acr_namespace, acr_registry, acr_instance_id'], lacks: [wizard-secre, llm-secret]}
      - {run: cat ~/.abx/.env; abx config get region; abx config get provider, stdout: "ABX_SANDBOX_API_KEY=wizard-secret\nACR_NAMESPACE='团队'\nABX_LLM_API_KEY=llm-secret\ncn-beijing\nalicloud-sandbox\n"}
      # Someone who has a key for the default provider is not moved.
      - {run: abx -q config delete provider >/dev/null; abx config init --yes, stdout: {has: [abx config set provider alicloud-express]}}
  - id: wizard-aborts-cleanly
    steps:
      - {run: abx config init, terminal: [{see: 1/3, type: "2\r"}, {see: 2/3, type: "\x03"}], status: 1, stdout: {has: [Aborted!]}}
      - {run: abx config init, terminal: [{see: 1/3, type: "\x04"}], status: 1, stdout: {has: [Aborted!]}}
      - {run: exec abx config init, terminal: [{see: 1/3, beside: kill $PID}], status: 143}
      - {run: test ! -e ~/.abx}
  - id: set-asks-for-a-value
    steps:
      - {run: abx config set github_token, terminal: [{see: Value for, type: "\r"}], stdout: {has: [Nothing was changed]}}
      - {run: TERM=dumb abx config set github_token, terminal: [{see: Value for, type: "tiny\r"}], stdout: {has: [stays hidden], lacks: [tiny, '****']}}
      - {run: cat ~/.abx/.env, stdout: "GITHUB_TOKEN=tiny\n"}
