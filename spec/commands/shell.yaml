# yaml-language-server: $schema=../../generated/schemas/spec/commands.json
# `shell` and `status`: what `exec` and `list` do, for a person at a terminal.
types:
  NetworkAccess:
    about: 'What a sandbox may reach: all hosts, all but some, only some, or none.'
    enum: [open, filtered, listed, closed]

  SandboxStatus:
    about: One sandbox, in brief.
    fields:
      sandboxId: {type: string}
      name: {type: 'string?', about: The name that `up` gave it.}
      state: {type: SandboxState}
      template: {type: string}
      secondsLeft: {type: 'integer?', about: Absent while it is paused.}
      kept: {type: boolean, about: 'At its deadline it pauses, and does not end.'}
      network: {type: NetworkAccess}

commands:
  - command: shell
    effect: destroys
    costs: true
    passes_status: true
    profile: native
    needs: exec.run
    about: {en: Run a command or a shell in a sandbox, zh: 在沙箱中运行命令或 shell}
    details:
      en: |-
        The command gets a terminal if abx runs in one. It starts in the repository that --repo sent, if any,
        and abx exits with its status. A paused sandbox is woken.
      zh: abx 在终端中运行时，命令也会获得终端。如果沙箱中有 --repo 发送的仓库，命令从该仓库开始运行。abx 以命令的退出状态退出。已暂停的沙箱会被恢复。
    args:
      - {use: sandbox}
      - {use: command, required: false}
      - {use: cwd}
      - {use: user}
      - {use: env}
      - {use: env-file}
      - {name: --timeout, type: seconds, min: 1, max: 604800, value_name: SECONDS, help: {en: 'Stop the command after this long, and exit with 124', zh: 超过此时长后终止命令，并以 124 退出}}
      - {name: --tty, type: flag, help: {en: 'Require a terminal, and fail without one', zh: 无法使用终端时报错}}
    examples:
      - abx shell dev
      - abx shell dev -- python3
      - abx shell dev --env-file .env --timeout 600 -- make test
    handler: {function: exec.shell.run}
    result: Execution

  - command: status
    effect: reads
    profile: native
    needs: sandbox.lifecycle
    about: {en: 'Show your sandboxes, running and paused, by name', zh: 按名称显示运行中和已暂停的沙箱}
    examples: [abx status]
    call: {operation: ops.sandbox.status.list}
    result: list<SandboxStatus>
    show:
      table:
        - {label: {en: NAME, zh: 名称}, value: '{{ item.name or prefix ~ item.sandboxId }}'}
        - label: {en: STATE, zh: 状态}
          value:
            en: '{{ item.state }}'
            zh: '{{ "运行中" if item.state == "running" else "已暂停" if item.state == "paused" else item.state }}'
        - {label: {en: TEMPLATE, zh: 模板}, value: '{{ item.template }}'}
        - label: {en: TIME LEFT, zh: 剩余时间}
          value:
            en: '{% if item.state == "paused" %}-{% else %}{{ item.secondsLeft | duration }}{{ ", kept" if item.kept }}{% endif %}'
            zh: '{% if item.state == "paused" %}-{% else %}{{ item.secondsLeft | duration }}{{ "，保留" if item.kept }}{% endif %}'
        - label: {en: NETWORK, zh: 网络}
          value:
            en: '{{ item.network }}'
            zh: '{{ "开放" if item.network == "open" else "关闭" if item.network == "closed" else "仅限名单" if item.network == "listed" else "部分屏蔽" }}'
      empty: {en: "No sandboxes. 'abx up NAME' makes one.", zh: 没有沙箱。可用“abx up NAME”创建。}
