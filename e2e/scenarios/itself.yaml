# `abx schema`, and completion in real shells.
shared:
  - &named {run: abx up dev, creates: S}
  - &ready {run: "touch 'my file.txt'; abx completion $SHELL_NAME > ~/script"}
  - &keys
    - {see: 'ready>', type: "abx sandbox pau\t--he\t"}
    - {see: 'abx sandbox pause --help', type: "\x15abx exec de\t"}
    - {see: 'abx exec dev', type: "\x15abx config get http_ti\t"}
    - {see: 'abx config get http_timeout', type: "\x15abx --provider=loc\tcreate ba\t"}
    - {see: 'abx --provider=local create base', type: "\x15abx upload dev my\t"}
    - {see: 'abx upload dev my\ file.txt', type: "\x15exit 0\r"}
defaults: {on: [offline]}
scenarios:
  - id: schema-of-one-command
    steps:
      - run: abx schema exec
        json: {command: abx sandbox exec, shortcut: abx exec, changes: true, costs: true, passesStatus: true, result: {title: abx sandbox exec, ...: }, errorCodes: {E2009: {exit: 4, about: No such sandbox}, ...: }, ...: }
        stdout: {has: ['"type": "sandbox-ref"', '"short": "-b"'], lacks: [E7020]}
      - {run: abx --json schema sbx ls, json: {command: abx sandbox list, changes: false, destroys: false, costs: false, ...: }}
      - {run: abx schema kill, stdout: {has: ['"requiredUnless": "--all"'], lacks: [--yes]}}
      - {run: abx --lang zh schema 'config get', json: {about: 输出配置项的值；密钥会脱敏显示, ...: }}
      - {run: abx --json schema sandbox absent, status: 2, json: {code: E0001, ...: }}
  - id: schema-of-the-tree
    steps:
      - {run: "abx schema --brief | grep '\"command\"' | cut -d'\"' -f4 | tr ' ' - | sort | diff - <(ls $E2E/../generated/reference/en | sed -n 's/^\\(abx.*\\).md/\\1/p' | sort)"}
      - {run: CI=true abx schema sandbox files, json: {commands: [{command: abx sandbox files list, result: <any>, ...: }, <any>, <any>, {destroys: true, ...: }, <any>, <any>], ...: }}

  - id: what-is-offered
    on: [local-user]
    steps:
      - *named
      - {run: abx --complete= kill dev, stdout: "dev\tbase\n${S}\tbase\n"}
      - {run: abx --complete=- exec dev; abx --complete= exec dev ls; abx --complete= frobnicate; abx --complete= once --, stdout: ''}
      - {run: abx --complete=--c exec | cut -f1, stdout: "--cwd\n--ci\n"}
      - {run: abx --complete= list --order; abx --complete=--lang=z, stdout: "asc\t\ndesc\t\n--lang=zh\t\n"}
      - {run: abx --complete=pa --lang zh sbx, stdout: "pause\t暂停运行中的沙箱\n"}
      - {run: ABX_PROVIDER=absent abx --complete=d info; ABX_PROVIDER=absent abx --complete=d --provider local info, stdout: "dev\tbase\n"}
      - {run: CI=true abx completion bash | tail -n 1, stdout: "complete -F _abx abx\n"}
      - {run: abx --json completion fish, json: <string>}
  - id: a-service-cannot-stall-the-prompt-or-type-at-it
    on: [served]
    steps:
      # The request would wait for ten minutes, and the step for less.
      - {run: ABX_HTTP_TIMEOUT=600 abx --complete= exec, faults: [{request: GET, do: stall}], within: 30, stdout: ''}
      - {run: mkfifo .env; abx --complete= exec; rm .env, stdout: ''}
      - run: abx --complete= exec
        faults: [{request: GET, do: {reply: {status: 200, body: [{sandboxID: good, alias: "a\e[2J\tb\nc", metadata: {abx_name: '$(touch x)'}}, {sandboxID: --all}]}}}]
        within: 30
        stdout: "good\ta\\u001b[2J\\tb\\nc\n"
  - id: bash-completes
    on: [local-user]
    env: {SHELL_NAME: bash}
    steps: [*named, *ready, {run: "bash --rcfile <(echo 'PS1=ready\\>; . ~/script')", terminal: *keys}]
  - id: zsh-completes
    on: [local-user]
    needs: [zsh]
    env: {SHELL_NAME: zsh}
    steps:
      - *named
      - *ready
      - {run: "echo 'PS1=ready\\>; . ~/script' > ~/.zshrc; zsh -d", terminal: *keys}
      - {run: "mv ~/script ~/_abx; echo 'PS1=ready\\>; fpath+=~; autoload compinit; compinit -D' > ~/.zshrc; zsh -d", terminal: *keys}
  - id: fish-completes
    on: [local-user]
    needs: [fish]
    env: {SHELL_NAME: fish}
    steps:
      - *named
      - *ready
      - run: for line in 'sandbox pau' 'exec de' '--provider=loc' 'upload dev my' 'exec dev '; do fish --no-config -c 'source ~/script; complete -C "abx $argv[1]"' -- "$line"; done | cut -f1
        within: 30
        stdout: "pause\ndev\n--provider=local\nmy file.txt\n"
  - id: powershell-completes
    on: [local-root]
    needs: [peers]
    env: {PATH: '${PATH}:${ABX_E2E_PEERS}/powershell/bin', SHELL_NAME: powershell, POWERSHELL_TELEMETRY_OPTOUT: '1', POWERSHELL_UPDATECHECK: 'Off'}
    steps:
      - *named
      - *ready
      - run: |
          pwsh -NoProfile -Command 'Get-Content -Raw ~/script | Invoke-Expression
            "sandbox pau", "exec -c `$(touch ran) de", "config get http_ti", "upload dev my" | ForEach-Object { (TabExpansion2 "abx $_" "abx $_".Length).CompletionMatches.CompletionText }'; ls
        within: 30
        stdout: "pause\ndev\nhttp_timeout\n'./my file.txt'\nmy file.txt\n"
