# Help, languages and usage errors.
defaults: {on: [offline]}
scenarios:
  - id: version
    steps:
      - {run: abx --version, stdout: "abx, version 0.3.0\n"}
      - {run: abx -V, stdout: "0.3.0\n"}
      - {run: abx --json --version, json: {version: 0.3.0}}
  - id: help-root
    steps:
      - {run: abx --help, stdout: {has: ['Usage: abx', sandbox, config, once, serve, upload, --json, --provider]}}
      - {run: diff <(abx help sandbox list) <(abx sandbox list -h)}
      - {run: abx --json --help, json: {help: <string>}}
  - id: help-no-args
    steps:
      - {run: abx, status: 1, stdout: '', stderr: {has: ['Usage: abx']}}
      - {run: abx --json sandbox, status: 2, json: {code: E0001, ...: }}
  - {id: help-sandbox, steps: [{run: abx sbx --help, stdout: {has: [create, exec, files, process, system, snapshot, capabilities], lacks: [spawn]}}]}
  - {id: help-sandbox-files, steps: [{run: abx sandbox files -h, stdout: {has: [list, stat, mkdir, rm, mv, search]}}]}
  - {id: help-sandbox-process, steps: [{run: abx sandbox process -h, stdout: {has: [list, info, signal]}}]}
  - {id: help-sandbox-system, steps: [{run: abx sandbox system -h, stdout: {has: [info, env, ports, packages, metrics]}}]}
  - {id: help-config, steps: [{run: CI=true abx config set -h, stdout: {like: '^Store a setting'}}, {run: abx config -h, stdout: {has: [get, set, list, delete, init]}}]}
  - {id: help-exec, steps: [{run: abx exec --help, stdout: {has: [--background, --cwd, --env, --user], lacks: [--timeout, --stream]}}]}
  - {id: help-kill, steps: [{run: abx kill --help, stdout: {has: [--all, --state, --metadata], lacks: [--yes]}}]}
  - {id: help-create, steps: [{run: abx create --help, stdout: {has: [--detach, --lifecycle.ontimeout], lacks: [--template, --upload], like: '--yes +With --prompt'}}]}

  - id: language-precedence
    steps:
      - {run: LANG=zh_CN.UTF-8 abx list -h, stdout: {has: [列出沙箱, 用法, 选项, 默认], lacks: [Usage, Options, default]}}
      - {run: LANG=zh_CN.UTF-8 env LC_ALL=C abx list -h, stdout: {has: [List sandboxes]}}
      - {run: LANG=zh_CN.UTF-8 ABX_LANG=en abx list -h, stdout: {has: [List sandboxes]}}
      - {run: ABX_LANG=en abx list -h --lang zh, stdout: {has: [列出沙箱]}}
      - {run: abx --lang fr list, status: 1, stderr: {has: [not one of]}}
  - id: parser-errors-in-chinese
    env: {ABX_LANG: zh}
    steps:
      - {run: abx list --stat x, status: 1, stderr: "[E0001] 未知选项“--stat”\n  建议：您是想输入“--state”吗？\n"}
      - {run: abx info, status: 1, stderr: {has: [缺少参数 <SANDBOX>]}}
      - {run: abx list --limit, status: 1, stderr: {has: [需要一个值]}}
      - {run: abx --json list, status: 3, json: {status: error, code: E1001, message: 没有认证凭据, suggestion: <string>}}

  - id: unknown-command
    steps:
      - {run: abx frobnicate, status: 2, stdout: '', stderr: {has: ["No such command 'frobnicate'", abx --help, abx run SANDBOX NAME]}}
      - {run: abx craete, status: 2, stderr: {has: ["Did you mean 'create'?"]}}
      - {run: abx init, status: 2, stderr: {has: ["Did you mean 'abx config init'?"]}}
      - {run: abx scaffold, status: 2, stderr: {has: ["Did you mean 'abx template scaffold'?"]}}
      - {run: abx pause x, status: 2, stderr: {has: ["Did you mean 'abx sandbox pause'?"]}}
      - {run: abx sandbox frobnicate, status: 1, stderr: {like: '^\[E0001\] No such command'}}
  - id: unknown-command-json
    steps: [{run: abx --json frobnicate, status: 2, json: {status: error, code: E0001, message: "No such command 'frobnicate'", suggestion: <string>}}]
  - id: missing-args-exec
    steps:
      - {run: abx exec, status: 1, stderr: {has: [Missing argument]}}
      - {run: abx exec some-id --, status: 1, stderr: {has: [Missing argument <COMMAND>]}}
      - {run: abx --json exec, status: 2, json: {code: E0001, ...: }}
  - {id: missing-args-run, steps: [{run: abx run some-id, status: 2, stderr: {has: [Missing argument <COMMAND_NAME>]}}]}
  - {id: invalid-log-level, steps: [{run: abx --log-level LOUD config list, status: 2, stderr: {has: [not one of]}}]}
  - id: invalid-list-status
    steps:
      - {run: abx list --status running, status: 1, stderr: {has: ["No such option '--status'", "'--state'"]}}
      - {run: abx list --state bogus, status: 1, stderr: {has: [not one of]}}
  - {id: upload-missing-local, steps: [{run: abx upload some-id ./absent /tmp/x, status: 2, stderr: {has: [does not exist]}}]}
  - {id: kill-needs-target, steps: [{run: abx kill, status: 1, stderr: {has: [Missing argument]}}, {run: abx kill -a x, status: 1, stderr: {has: [cannot be used with]}}]}
  - id: an-option-that-needs-another-is-refused-alone
    steps:
      - {run: abx create -d base --yes, status: 1, stderr: {has: [--yes needs --prompt]}}
      - {run: abx template scaffold --dry-run -t python, status: 2, stdout: '', stderr: {has: [--dry-run needs --adopt]}}
  - id: surplus-arguments
    steps:
      - {run: abx config get region extra, status: 2, stderr: {has: [too many arguments]}}
      - {run: abx info one two, status: 1, stderr: {has: [Ignoring 1 surplus, E1001]}}
  - id: ids-and-names-stay-text
    steps:
      - {run: abx kill ../templates/x, status: 1, stderr: {has: [is not a sandbox id]}}
      - {run: abx sandbox snapshot delete .., status: 1, stderr: {has: [cannot name a template]}}
      - {run: abx sandbox files rm some-id --path '' --yes, status: 2, stderr: {has: [it is empty]}}
      - {run: abx exec some-id $'\xff', status: 1, stderr: {has: [not UTF-8]}}
  - id: project-syntax-needs-another-provider
    steps:
      - {run: abx create --template base, status: 1, stderr: {has: ["No such option '--template'"]}}
      - {run: abx kill --yes some-id, status: 1, stderr: {has: ["No such option '--yes'"]}}
      - {run: abx --provider nowhere --json list, status: 4, json: {code: E8001, ...: }}

  - id: no-credentials-list
    steps: [{run: abx list, status: 1, stdout: '', stderr: {has: ['[E1001] No authentication credentials', abx config init, --provider local]}}]
  - id: no-credentials-list-json
    steps: [{run: abx --json list, status: 3, json: {status: error, code: E1001, message: No authentication credentials, suggestion: <string>}}]
  - id: no-credentials-exec
    steps:
      - {run: abx exec some-id true, status: 1, stderr: {has: [E1001]}}
      - {run: abx once true, status: 3, stderr: {has: [E1001]}}
      - {run: abx --quiet once true, status: 3, stderr: "[E1001] No authentication credentials\n"}

  - id: ci-detection
    steps:
      - {run: CI=true abx config get region, stdout: "\"cn-hangzhou\"\n"}
      - {run: GITHUB_ACTIONS=true abx config set region cn-beijing, json: {status: success, message: Set region = cn-beijing}}
      - {run: CI=false abx config get region, stdout: "cn-beijing\n"}
      - {run: CI=true abx list, status: 1, stdout: '', stderr: {has: [E1001]}}
      - {run: abx config get region --ci, stdout: "\"cn-beijing\"\n"}
  - id: colour-only-on-a-terminal
    steps:
      - {run: abx list, terminal: [], status: 1, stdout: {has: ["\e["]}}
      - {run: NO_COLOR=1 abx list, terminal: [], status: 1, stdout: {has: [E1001], lacks: ["\e["]}}
      - {run: abx list --no-color, terminal: [], status: 1, stdout: {has: [E1001], lacks: ["\e["]}}
  - id: output-that-cannot-be-written
    steps: [{run: abx config list > /dev/full, status: 1, stderr: {has: [Cannot write the output]}}]
  - id: defect-22-foreign-config-cannot-break-start-up
    steps: [{run: 'mkdir ~/.e2b; echo "{" > ~/.e2b/config.json; abx -V', stdout: "0.3.0\n"}]
