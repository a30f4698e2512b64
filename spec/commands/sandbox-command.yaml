# yaml-language-server: $schema=../../generated/schemas/spec/commands.json
# Commands that a server in the sandbox (agent-sandbox-server) has registered.
shared:
  - &port {name: --server-port, type: integer, min: 1, max: 65535, default: 9000, value_name: PORT, help: {en: Port of the server in the sandbox, zh: 沙箱内服务的端口}}

types:
  NamedCommand:
    about: A registered command, as its server describes it.
    fields:
      name: {type: string}
      description: {type: string}
      args: {type: list<json>, about: 'Each has `name`, `type`, `required`, `default` and `description`.'}

  Returned:
    about: What a named command returned.
    fields:
      result: {type: json}

commands:
  - group: sandbox command
    profile: extension
    about: {en: List and run a sandbox's named commands, zh: 列出和运行沙箱内服务注册的命令}

  - command: sandbox command list
    effect: reads
    profile: extension
    needs: ports.url
    about: {en: List a sandbox's named commands, zh: 列出已注册的命令}
    args: [{use: sandbox}, *port]
    examples: [abx sandbox command list $SANDBOX]
    call: {operation: commands.list_commands, take: commands}
    result: list<NamedCommand>
    show:
      table:
        - {label: {en: Name, zh: 名称}, value: '{{ item.name }}'}
        - {label: {en: Arguments, zh: 参数}, value: '{{ item.args | signature }}'}
        - {label: {en: Description, zh: 说明}, value: '{{ item.description }}'}
      empty: {en: No commands are registered., zh: 没有已注册的命令。}

  - command: sandbox command run
    effect: destroys
    shortcut: run
    profile: extension
    needs: ports.url
    about: {en: Run a named command from the sandbox's commands.py, zh: 运行沙箱内服务注册的命令}
    details:
      en: A string result is printed as it is, and any other as JSON. The command may take ten times http_timeout.
      zh: 字符串结果原样输出，其他结果以 JSON 输出。命令最长可运行 http_timeout 的十倍。
    args:
      - {use: sandbox}
      - {name: name, type: string, value_name: COMMAND_NAME, help: {en: Name of the command, zh: 命令名称}}
      - {name: --arg, short: a, type: pairs, help: {en: Argument that the server converts to its declared type; repeatable, zh: 参数，由服务转换为声明的类型；可重复}}
      - {name: --json-args, type: json-object, value_name: JSON, help: {en: Arguments as a JSON object, zh: 以 JSON 对象给出的参数}}
      - *port
    examples:
      - abx run $SANDBOX build --arg target=staging --arg n=2
      - 'abx run $SANDBOX add --json-args ''{"x": 1, "y": 2}'''
    call: {operation: commands.run_command, with: {name: $name, body: [$json_args, $arg]}}
    result: Returned
    show: '{{ result.result | verbatim }}'
